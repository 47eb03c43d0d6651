//! `init`

use anyhow::Result;

use super::app::App;
use super::terminal::say;

pub fn run() -> Result<()> {
    let app = App::for_person(false)?;
    for path in app.home.create()? {
        say!("Created {}", path.display())?;
    }
    Ok(say!("The data home is {}. Edit the files in identity/ to make Klaus your own.", app.home.root.display())?)
}
