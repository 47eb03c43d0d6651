//! The top-level help, with the commands in groups. clap would list them in one run.

use clap::Command;

const GROUPS: [(&str, &str); 5] = [
    ("Every day", "search recent why view sessions show pins pin unpin ask"),
    ("Setting up", "install uninstall init import export sync embed"),
    ("Checking and tidying", "doctor context stats mute forget"),
    (
        "Called by agents",
        "user-prompt-submit stop pre-compact session-start session-end subagent-start mcp",
    ),
    ("About this program", "completions man version"),
];

pub fn grouped(command: Command) -> Command {
    let heading = command.get_styles().get_header();
    let literal = command.get_styles().get_literal();
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{heading}{title}:{heading:#}\n");
        for name in names.split(' ') {
            let about = command
                .find_subcommand(name)
                .and_then(Command::get_about)
                .cloned()
                .unwrap_or_default();
            list += &format!("  {literal}{name:20}{literal:#}{about}\n");
        }
        list.push('\n');
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{options}"))
}
