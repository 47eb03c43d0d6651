//! Words that say something about their sentence: that it gives a rule, or takes one back.
//!
//! They are listed in each form. Stemming them would slow every prompt, and would lose stop words
//! such as "only".

use std::sync::LazyLock;

use foldhash::HashMap;

const DECIDING: &str = "because never always must decide decided decision choose chose chosen choice settled \
    agreed reason cause caused instead rather deliberate deliberately purpose intentional intentionally convention \
    rule rules policy avoid avoids prefer preferred otherwise workaround therefore root culprit gotcha \
    потому решили причина нельзя никогда всегда weil entschieden ursache niemals immer deshalb porque decidimos \
    causa nunca siempre parce jamais toujours 因为 决定 原因 必须 不要 不能 所以 理由";

const LIMITING: &str = "only don't dont cannot can't shouldn't every any anything required requires needs \
    только nur solo seulement 只能";

const REVERSING: &str = "replace replaces replaced replacing switch switched switching drop dropped dropping \
    instead longer anymore revert reverted reverting abandon abandoned ditch ditched swap swapped supersede \
    supersedes superseded superseding retire retired rip ripped scrap scrapped reverse reversed undo undone \
    obsolete deprecated correction amendment amended заменили заменил отказались вместо перешли убрали ersetzt \
    statt umgestellt reemplazamos reemplazado sustituido remplace remplacé 替换 改用 换成 不再 放弃 改成 廃止 移行";

const CHANGING: &str = "change changed changes now move moved remove removed migrate migrated raise raised lower \
    lowered increase increased reduce reduced shorten shortened extend extended bump bumped update updated allow \
    allowed теперь jetzt ahora maintenant 现在 改为 変更";

const LONGEST_WORD: usize = 24;

#[derive(Clone, Copy, Default)]
pub struct Signal {
    /// It gives a reason or a rule, as "because" does.
    pub decides: bool,
    /// It may give a rule, as "only" does.
    pub limits: bool,
    /// One thing has taken another's place.
    pub reverses: bool,
    /// That may be so, as with "now".
    pub changes: bool,
}

static SIGNALS: LazyLock<HashMap<&[u8], Signal>> = LazyLock::new(|| {
    let mut signals = HashMap::<_, Signal>::with_capacity_and_hasher(200, Default::default());
    let words = |list: &'static str| list.split(' ').map(str::as_bytes);
    words(DECIDING).for_each(|word| signals.entry(word).or_default().decides = true);
    words(LIMITING).for_each(|word| signals.entry(word).or_default().limits = true);
    words(REVERSING).for_each(|word| signals.entry(word).or_default().reverses = true);
    words(CHANGING).for_each(|word| signals.entry(word).or_default().changes = true);
    signals
});

impl Signal {
    pub fn of(token: &str) -> Option<Self> {
        if token.len() < 3 || token.len() > LONGEST_WORD {
            None
        } else if token.bytes().all(|byte| byte.is_ascii_lowercase()) {
            SIGNALS.get(token.as_bytes()).copied()
        } else {
            SIGNALS.get(token.to_lowercase().replace('’', "'").as_bytes()).copied()
        }
    }

    pub fn states_rule(self) -> bool {
        self.decides || self.limits
    }

    pub fn revises(self) -> bool {
        self.reverses || self.changes
    }
}
