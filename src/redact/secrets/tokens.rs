//! Tokens that their providers mark with a prefix.

use super::looks::{is_random, looks_generated};
use super::{Finds, run};

/// Nothing shorter is looked at.
const SHORTEST: usize = 20;
/// In one unbroken run. Each is read to the run's end, so without a bound a hostile paste would
/// take minutes.
const MOST_NEAR_MISSES: usize = 16;

struct TokenShape {
    kind: &'static str,
    /// With spaces between them.
    prefixes: &'static str,
    /// The least length after the prefix.
    length: usize,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    Capitals,
    Alphanumeric,
    /// Alphanumeric and not words, for a prefix that a name in code could have too.
    Random,
    /// With `_` and `-`. A slug such as `sk-learn-is-a-library` is spelled the same way, so it must
    /// not read as words.
    UrlSafe,
    /// A few short words with `_` after each, and then what [`Self::Random`] takes.
    Labelled,
    /// URL-safe parts, at least this many, between dots.
    Dotted(usize),
}

const fn shape(
    kind: &'static str,
    prefixes: &'static str,
    length: usize,
    body: Body,
) -> TokenShape {
    TokenShape { kind, prefixes, length, body }
}

const SHAPES: &[TokenShape] = &[
    shape("anthropic-key", "sk-ant-", 20, Body::UrlSafe),
    shape("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-or-v1-", 20, Body::UrlSafe),
    shape("openai-key", "sk-", 20, Body::Alphanumeric),
    shape("aws-key", "AKIA ASIA ABIA ACCA", 16, Body::Capitals),
    shape("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", 30, Body::Alphanumeric),
    shape("github-token", "github_pat_", 30, Body::UrlSafe),
    shape("gitlab-token", "glpat- glrt- gldt-", 20, Body::Dotted(1)),
    shape("google-key", "AIza", 30, Body::UrlSafe),
    shape("google-token", "ya29. GOCSPX-", 20, Body::Dotted(1)),
    shape("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", 15, Body::UrlSafe),
    shape("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 16, Body::Alphanumeric),
    // Many providers follow Stripe, with words of their own between the prefix and the key.
    shape("token", "sk_ rk_ ak_", 20, Body::Labelled),
    shape("npm-token", "npm_", 36, Body::Alphanumeric),
    shape("pypi-token", "pypi-", 50, Body::UrlSafe),
    shape("huggingface-token", "hf_", 30, Body::Alphanumeric),
    shape("groq-key", "gsk_", 40, Body::Alphanumeric),
    shape("xai-key", "xai-", 40, Body::Alphanumeric),
    shape("digitalocean-token", "dop_v1_ doo_v1_", 40, Body::Alphanumeric),
    shape("docker-token", "dckr_pat_", 20, Body::UrlSafe),
    shape("sendgrid-key", "SG.", 40, Body::Dotted(2)),
    shape("age-key", "AGE-SECRET-KEY-1", 50, Body::Capitals),
    shape("vault-token", "hvs. hvb. hvr.", 24, Body::UrlSafe),
    shape(
        "private-key",
        "LS0tLS1CRUdJTiBSU0EgUFJJVkFURS LS0tLS1CRUdJTiBQUklWQVRF LS0tLS1CRUdJTiBFQyBQUklWQVRF",
        20,
        Body::Alphanumeric,
    ),
    shape(
        "token",
        "shpat_ shpss_ shpca_ shppa_ lin_api_ ntn_ secret_ sbp_ r8_ pplx- dapi rubygems_ pul- \
         NRAK- nfp_ rnd_ dp.pt. sntryu_ AKCp tvly- csk-",
        27,
        Body::Random,
    ),
    shape(
        "token",
        "ATATT3 PMAK- glsa_ glc_ sq0atp- sq0csp- sntrys_ tskey- figd_ lsv2_ pcsk_ sb_secret_ \
         xkeysib- pscale_ dp.st. fo1_ nvapi- ops_eyJ xoxc- xoxd- glptt- glcbt- gloas-",
        22,
        Body::UrlSafe,
    ),
    shape("jwt", "eyJ", 24, Body::Dotted(3)),
];

/// Whether a prefix starts with this byte.
const STARTS_A_PREFIX: [bool; 256] = {
    let mut table = [false; 256];
    let mut shape = 0;
    while shape < SHAPES.len() {
        let prefixes = SHAPES[shape].prefixes.as_bytes();
        let mut at = 0;
        while at < prefixes.len() {
            table[prefixes[at] as usize] |= at == 0 || prefixes[at - 1] == b' ';
            at += 1;
        }
        shape += 1;
    }
    table
};

fn is_url_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_token_byte(byte: u8) -> bool {
    is_url_safe(byte) || byte == b'.'
}

pub fn find(text: &str, found: &mut Vec<Finds>) {
    let bytes = text.as_bytes();
    // Any run that is long enough covers a probe, so most of ordinary prose is stepped over unread.
    let mut probe = SHORTEST - 1;
    while probe < bytes.len() {
        let start =
            probe - bytes[..probe].iter().rev().take_while(|&&byte| is_token_byte(byte)).count();
        let end = probe + run(&bytes[probe..], is_token_byte);
        let mut at = start;
        let mut near_misses = 0;
        while at + SHORTEST <= end && near_misses < MOST_NEAR_MISSES {
            let candidate = STARTS_A_PREFIX[usize::from(bytes[at])] && starts_a_word(bytes, at);
            match candidate.then(|| token(&bytes[at..end], &mut near_misses)).flatten() {
                Some((length, kind)) => {
                    found.push((at..at + length, kind));
                    at += length;
                }
                None => at += 1,
            }
        }
        probe = end + SHORTEST;
    }
}

/// Also after the `\n` or `%20` of text that was itself quoted.
fn starts_a_word(bytes: &[u8], at: usize) -> bool {
    match bytes[..at] {
        [] | [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', _, _] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

fn token(bytes: &[u8], near_misses: &mut usize) -> Option<(usize, &'static str)> {
    SHAPES.iter().find_map(|shape| {
        let prefix =
            shape.prefixes.split(' ').find(|prefix| bytes.starts_with(prefix.as_bytes()))?;
        let length =
            shape.body.length(&bytes[prefix.len()..]).filter(|&length| length >= shape.length);
        *near_misses += usize::from(length.is_none());
        let body = &bytes[prefix.len()..][..length?];
        let is_blank = body.iter().rev().take(12).all(|byte| byte.eq_ignore_ascii_case(&b'x'));
        (!is_blank).then_some((prefix.len() + body.len(), shape.kind))
    })
}

impl Body {
    fn length(self, bytes: &[u8]) -> Option<usize> {
        let not_words = |body: &[u8]| {
            let mut words = body.split(|byte| !byte.is_ascii_alphanumeric());
            words.any(|word| word.len() >= 16 || (word.len() >= 6 && looks_generated(word)))
                || looks_generated(body) && body.iter().any(u8::is_ascii_uppercase)
        };
        match self {
            Self::Capitals => {
                Some(run(bytes, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()))
            }
            Self::Alphanumeric => Some(run(bytes, |byte| byte.is_ascii_alphanumeric())),
            Self::Random => Self::Alphanumeric
                .length(bytes)
                .filter(|&length| str::from_utf8(&bytes[..length]).is_ok_and(is_random)),
            Self::Labelled => {
                let whole = run(bytes, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
                let key =
                    bytes[..whole].split(|&byte| byte == b'_').max_by_key(|part| part.len())?;
                (key.len() >= 16 && Self::Random.length(key).is_some()).then_some(whole)
            }
            Self::UrlSafe => {
                Some(run(bytes, is_url_safe)).filter(|&length| not_words(&bytes[..length]))
            }
            Self::Dotted(parts) => {
                let body = &bytes[..bytes.iter().rposition(|&byte| byte != b'.')? + 1];
                (body.split(|&byte| byte == b'.').count() >= parts && not_words(body))
                    .then_some(body.len())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built here, so that no scanner finds a token in the repository.
    fn body(shape: &TokenShape, length: usize) -> String {
        let alphabet = if matches!(shape.body, Body::Capitals) { "Q7W2" } else { "q7W2" };
        let mut body: String = alphabet.chars().cycle().take(length).collect();
        if let Body::Dotted(parts) = shape.body {
            for dot in 1..parts {
                body.replace_range(dot * 8..=dot * 8, ".");
            }
        }
        body
    }

    #[test]
    fn every_format_finds_its_example_at_any_offset_and_spares_its_near_misses() {
        for (shape, prefix) in
            SHAPES.iter().flat_map(|shape| shape.prefixes.split(' ').map(move |p| (shape, p)))
        {
            let example = format!("{prefix}{}", body(shape, shape.length));
            for offset in 0..=SHORTEST {
                let mut found = Vec::new();
                find(&format!("{}{example}.", " ".repeat(offset)), &mut found);
                assert_eq!(found, [(offset..offset + example.len(), shape.kind)], "{prefix}");
            }
            let too_short = format!("{prefix}{}", body(shape, shape.length - 1));
            for near_miss in
                [too_short, format!("ri{example}"), format!("{prefix}{}", "plain-words-".repeat(6))]
            {
                let mut found = Vec::new();
                find(&near_miss, &mut found);
                assert_eq!(found, [], "{near_miss}");
            }
        }
    }
}
