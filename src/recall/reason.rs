//! Why recall did what it did, for a person who asks.

use std::fmt;

use jiff::civil::Date;

use crate::search::Exchange;
use crate::text;

pub struct Reason {
    /// The exchange's day, id and first words.
    pub exchange: Option<(Date, String, String)>,
    pub words: String,
    /// The same with its stems and scores, which the command line prints.
    pub with_figures: Option<String>,
}

impl Reason {
    pub fn plain(words: impl Into<String>) -> Self {
        Self { exchange: None, words: words.into(), with_figures: None }
    }

    pub fn about(self, exchange: &Exchange) -> Self {
        let first = &exchange.entries[0];
        Self {
            exchange: Some((first.date, first.id.clone(), text::excerpt(&first.text, 50))),
            ..self
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((date, id, opening)) = &self.exchange {
            write!(f, "{date} {id} \"{opening}\": ")?;
        }
        f.write_str(self.with_figures.as_ref().unwrap_or(&self.words))
    }
}
