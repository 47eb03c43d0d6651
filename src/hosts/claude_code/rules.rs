//! The permission rules that `install` can add.

/// The rules that let the model read its memory and keep `USER.md` current, and nothing else.
/// `data_home` is a path with `~` for the home, and `/` between folders.
pub fn memory_rules(data_home: &str) -> Vec<String> {
    // In a rule, one leading slash means the settings file's folder, and the path is a gitignore
    // pattern.
    // The client writes `C:/Users` as `/c/Users`.
    let data_home = match data_home.split_once(":/") {
        Some((drive, rest)) if drive.len() == 1 => format!("/{}/{rest}", drive.to_lowercase()),
        _ => data_home.to_owned(),
    };
    let mut root = if data_home.starts_with('~') { "" } else { "/" }.to_owned();
    for c in data_home.chars() {
        root.extend("*?[]\\".contains(c).then_some('\\').into_iter().chain([c]));
    }
    let reads = ["conversations/**", "checkpoints/**", "identity/**", "important.md"]
        .map(|path| format!("Read({root}/{path})"));
    reads
        .into_iter()
        .chain([format!("Edit({root}/identity/USER.md)")])
        .chain(COMMAND_RULES.map(str::to_owned))
        .collect()
}

/// The commands that the guidance recommends.
pub const COMMAND_RULES: [&str; 2] = ["Bash(klaus-hook search:*)", "Bash(klaus-hook show:*)"];
