//! Our own slash commands. The prompt hook carries them out itself, so their arguments never meet a
//! shell.

#[derive(Debug, PartialEq)]
pub enum SlashCommand<'a> {
    Pin(&'a str),
    Recall(&'a str),
}

impl<'a> SlashCommand<'a> {
    pub fn parse(prompt: &'a str) -> Option<Self> {
        match prompt.trim().strip_prefix("/klaus-hook:")?.split_once(char::is_whitespace)? {
            ("pin", text) => Some(Self::Pin(text)),
            ("recall", words) => Some(Self::Recall(words)),
            _ => None,
        }
    }
}
