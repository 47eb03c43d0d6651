//! `init`

use anyhow::Result;

use super::terminal::{say, shown};

pub fn run() -> Result<()> {
    let home = super::open(false)?;
    for path in home.lock_patiently()?.create_home()? {
        say!("Created {}", shown(&path))?;
    }
    Ok(say!(
        "The data home is {}. Edit the files in identity/ to make Klaus your own.",
        shown(&home.root)
    )?)
}
