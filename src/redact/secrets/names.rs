//! Which names, such as `API_KEY_PROD`, say that their value is a secret.

use super::is_among;
use super::looks::chunks;

/// A word that ends in one of these counts too, as `PGPASSWORD` does.
const PASSWORDS: &str = "password passwd passphrase passcode passwort kennwort contraseña senha пароль пароля паролем 密码 密碼 口令 パスワード 비밀번호 암호 requirepass sshpass masterauth storepass keypass";
const KEYS: &str = "secret token apikey secretkey accesskey privatekey privkey authkey credential credentials creds psk токен 密钥 令牌 トークン 토큰";
/// Those of them that the next word may follow with no space.
pub const UNSPACED_NAMES: &str = "密码 密碼 口令 密钥 令牌 パスワード トークン 비밀번호 암호 토큰";
/// These also mean other things, so their value must look the part.
const DOUBTFUL: &str =
    "key keys tokens secrets auth session sessionid jsessionid phpsessid sig signature salt";

/// What makes `…_key` a secret.
const KEY_KINDS: &str = "api access secret private priv signing encryption master auth account app application client license licence \
    service admin shared preshared subscription consumer deploy webhook hmac jwt aes session";
/// What makes `…_pass` a password, unlike `render_pass`.
const PASS_KINDS: &str = "db database mysql pg postgres redis mongo smtp mail email ftp ssh admin root user proxy auth ldap wifi sudo become my";

/// Before the word, these say that it is no secret: `public_key`, `next_page_token`,
/// `errors.password`.
const HARMLESS_BEFORE: &str = "public pub publishable foreign sort cache partition idempotency routing row object s3 storage ssh host gpg \
    page next continuation cancellation cancel max min num eos bos pad unk error errors err label labels message messages hint i18n \
    translations forgot show is has";
/// After it, these say that the value is only about the secret: `PASSWORD_FILE`, `token_type`.
const HARMLESS_AFTER: &str = "file path dir url uri endpoint name names id ids type kind length len size count limit ttl expiry expires \
    expiration lifetime timeout age label hint message msg error field header prefix suffix regex pattern policy ref arn env var \
    algorithm alg format version mode method enabled required min max input placeholder title text index provider class selector param \
    column stdin command helper store manager strength prompt changed at fingerprint alias usage rounds encoder hasher domain description";

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Password,
    Key,
    /// `pass` or `pwd` after a word that we do not know.
    DoubtfulPassword,
    DoubtfulKey,
    /// A key's name with more words after it, which may be `TOKEN_PROD` or `TOKEN_BUDGET`.
    QualifiedKey,
    Authorization,
    Bearer,
    Cookie,
    /// SQL's `IDENTIFIED BY`.
    Identified,
    /// The words that restore a wallet.
    Mnemonic,
    /// A call or a command that takes a password among its arguments.
    Login,
}

impl Name {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Password | Self::DoubtfulPassword | Self::Identified | Self::Login => "password",
            Self::Authorization | Self::Bearer => "authorization",
            Self::Key | Self::DoubtfulKey | Self::QualifiedKey | Self::Cookie | Self::Mnemonic => {
                "secret"
            }
        }
    }
}

/// Every name of a secret holds one of these, in some letter case. They spare nearly all text a
/// closer look.
const STEMS: [&str; 36] = [
    "pass",
    "pw",
    "psk",
    "secret",
    "secure",
    "token",
    "key",
    "auth",
    "cred",
    "cookie",
    "session",
    "sessid",
    "sig",
    "salt",
    "bearer",
    "identified",
    "login",
    "logon",
    "getconn",
    "mnemonic",
    "kennwort",
    "senha",
    "contrase",
    "арол",
    "АРОЛ",
    "окен",
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "パスワード",
    "トークン",
    "비밀번호",
    "암호",
    "토큰",
];

/// The low five bits of a letter are the same in both cases.
const fn pair(first: u8, second: u8) -> usize {
    (first as usize & 31) << 5 | second as usize & 31
}

/// For the first two bytes of each stem, a bit for its third.
const THIRDS: [u32; 1_024] = {
    let mut table = [0; 1_024];
    let mut number = 0;
    while number < STEMS.len() {
        let stem = STEMS[number].as_bytes();
        table[pair(stem[0], stem[1])] |=
            if stem.len() > 2 { 1 << (stem[2] & 31) } else { u32::MAX };
        number += 1;
    }
    table
};

/// Where the first stem starts.
pub fn find_stem(text: &[u8]) -> Option<usize> {
    let is_stem = |at: usize| {
        STEMS.iter().any(|stem| {
            text.get(at..at + stem.len())
                .is_some_and(|found| found.eq_ignore_ascii_case(stem.as_bytes()))
        })
    };
    let mut windows = text.windows(3).enumerate();
    windows
        .find(|(at, three)| {
            THIRDS[pair(three[0], three[1])] >> (three[2] & 31) & 1 == 1 && is_stem(*at)
        })
        .map(|(at, _)| at)
}

pub fn classify(name: &str) -> Option<Name> {
    let words: Vec<_> = chunks(name).map(str::to_lowercase).collect();
    let ends_in = |word: &str, list: &str| {
        list.as_bytes().split(|byte| *byte == b' ').any(|ending| word.as_bytes().ends_with(ending))
    };
    let (at, found) = words.iter().enumerate().rev().find_map(|(at, word)| {
        let follows = |kinds| at > 0 && is_among(&words[at - 1], kinds);
        let found = match word.as_str() {
            "authorization" => Name::Authorization,
            "bearer" if words.len() == 1 => Name::Bearer,
            "identified" if words.len() == 1 => Name::Identified,
            "cookie" | "cookies" => Name::Cookie,
            "pwd" if name == "PWD" => Name::DoubtfulPassword,
            "htpasswd" => Name::Login,
            "pw" if follows(PASS_KINDS) => Name::Password,
            "pw" => Name::DoubtfulPassword,
            "mnemonic" => Name::Mnemonic,
            "login" | "logon" | "signin" if at + 1 == words.len() => Name::Login,
            "connection" | "string" if follows("get secure") => Name::Login,
            "pass" | "pwd"
                if follows(PASS_KINDS)
                    || word == "pwd" && at == 0
                    || name.ends_with("_PASS")
                    || name.ends_with("_PWD") =>
            {
                Name::Password
            }
            "pass" | "pwd" => Name::DoubtfulPassword,
            "key" if follows(KEY_KINDS) => Name::Key,
            // Encoded data is nothing but such scraps, and no list below has one.
            word if word.len() < 3 => return None,
            word if ends_in(word, PASSWORDS) => Name::Password,
            word if ends_in(word, KEYS) => Name::Key,
            word if is_among(word, DOUBTFUL) => Name::DoubtfulKey,
            _ => return None,
        };
        Some((at, found))
    })?;
    let is_secret_id =
        matches!(&words[at..], [word, id] if id == "id" && (word == "session" || word == "secret"));
    let is_about_one = words[at + 1..].iter().any(|word| is_among(word, HARMLESS_AFTER));
    let is_harmless = at > 0
        && is_among(&words[at - 1], HARMLESS_BEFORE)
        && !(found == Name::Password && is_among(&words[at - 1], "ssh host gpg storage cache s3"));
    match found {
        _ if is_secret_id && words[at] == "secret" => Some(Name::DoubtfulKey),
        _ if is_about_one || is_harmless => None,
        // `password_reset` is as likely as `password_prod`.
        Name::Password if at + 1 < words.len() && name.contains(char::is_lowercase) => {
            Some(Name::DoubtfulPassword)
        }
        Name::Key if at + 1 < words.len() => Some(Name::QualifiedKey),
        found => Some(found),
    }
}
