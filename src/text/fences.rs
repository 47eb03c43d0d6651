//! Follows markdown's code fences, line by line.

#[derive(Default)]
pub struct Fences {
    /// The sign and the length of the fence that is open.
    open: Option<(char, usize)>,
}

impl Fences {
    /// Whether the next line is a fence, or stands between two.
    pub fn is_code(&mut self, line: &str) -> bool {
        let line = line.trim();
        let sign = line.chars().next().filter(|sign| "`~".contains(*sign));
        let rest = sign.map_or(line, |sign| line.trim_start_matches(sign));
        let length = line.len() - rest.len();
        match self.open {
            Some((opened, least)) if sign == Some(opened) && length >= least && rest.is_empty() => {
                self.open = None
            }
            Some(_) => {}
            // With more backticks on its line, it is a span of code and no fence.
            None if length >= 3 && !rest.contains('`') => self.open = sign.zip(Some(length)),
            None => return false,
        }
        true
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}
