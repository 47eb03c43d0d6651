//! How a hook's command is written for the shell that a host runs it in.

use anyhow::{Context, Result};

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

/// PowerShell ends a quotation at any of these, unless it is doubled.
const APOSTROPHES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

impl Shell {
    /// The start of a command that runs this program.
    pub fn call(self, program: &str) -> Result<String> {
        match self {
            Self::Posix => Ok(shlex::try_quote(program)
                .context("the program's path cannot be quoted")?
                .into_owned()),
            // Without `&`, it would only print the path.
            Self::PowerShell => Ok(format!("& {}", in_apostrophes(program))),
        }
    }

    /// The word as one argument.
    pub fn quote(self, word: &str) -> Option<String> {
        match self {
            Self::Posix => Some(shlex::try_quote(word).ok()?.into_owned()),
            Self::PowerShell
                if word.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) =>
            {
                Some(word.to_owned())
            }
            Self::PowerShell => Some(in_apostrophes(word)),
        }
    }

    /// The reverse of [`Self::call`]: what stands before the program, such as a variable that the
    /// person set, and the program. `None` if that is more than variables.
    pub fn read_call(self, text: &str) -> Option<(&str, String)> {
        match self {
            Self::Posix => {
                let mut words = shlex::split(text)?;
                let program = words.pop()?;
                if !words.iter().all(|word| word.contains('=') || word == "env") {
                    return None;
                }
                let word_starts =
                    std::iter::once(0).chain(text.match_indices(' ').map(|(at, _)| at + 1));
                let before = word_starts
                    .map(|at| &text[..at])
                    .find(|before| shlex::split(before).as_ref() == Some(&words))?;
                Some((before, program))
            }
            Self::PowerShell => {
                let quoted = text
                    .split_once("& '")
                    .and_then(|(before, rest)| Some((before, rest.strip_suffix('\'')?)));
                let Some((before, quoted)) = quoted else {
                    let bare = text.trim_start_matches("& ").trim_matches('"');
                    return Some(("", bare.to_owned()));
                };
                let single =
                    |text: String, c: &char| text.replace(&format!("{c}{c}"), &c.to_string());
                Some((before, APOSTROPHES.iter().fold(quoted.to_owned(), single)))
            }
        }
    }

    /// Ends a command, so that a program that is missing or crashes cannot block a prompt or loop a
    /// turn.
    pub fn forgiveness(self) -> &'static str {
        match self {
            Self::Posix => " || true",
            Self::PowerShell => "; exit 0",
        }
    }
}

fn in_apostrophes(text: &str) -> String {
    let doubled = |c| std::iter::repeat_n(c, 1 + usize::from(APOSTROPHES.contains(&c)));
    format!("'{}'", text.chars().flat_map(doubled).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::Shell;

    #[test]
    fn powershell_gets_a_call_with_every_apostrophe_doubled() {
        let call = Shell::PowerShell.call("C:/O'Neil’s $x/klaus-hook.exe").unwrap();
        assert_eq!(call, "& 'C:/O''Neil’’s $x/klaus-hook.exe'");
    }

    #[test]
    fn a_call_is_read_back_with_what_the_person_put_before_it() {
        for (shell, before) in
            [(Shell::Posix, "env A='b c' "), (Shell::PowerShell, "$env:A='b c'; ")]
        {
            for program in
                ["klaus-hook", "C:/a b/it's/klaus-hook.exe", "/‘a’ & 'b'/\"$c\"/klaus-hook"]
            {
                let text = format!("{before}{}", shell.call(program).unwrap());
                assert_eq!(shell.read_call(&text), Some((before, program.to_owned())));
            }
        }
    }
}
