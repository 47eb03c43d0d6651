//! `KLAUS_LOG`

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

#[test]
fn the_trace_has_decisions_timings_and_swallowed_errors_but_no_text() {
    let sandbox = Sandbox::new().with("KLAUS_LOG", "~/trace.log");
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("[!important] zebra");
    chat.write_raw("zebra is no JSON\n");
    chat.tool("Bash", json!({ "command": "zebra" }), true);
    sandbox.write(".klausbot/state/sessions/s", "zebra");
    sandbox.write(".klausbot/.local/spool/1-1", r#"{"role":"zebra"}"#);
    chat.reply("zebra again");
    sandbox.pipe(&["stop"], r#"{"prompt":zebra}"#).refused("not valid JSON");
    sandbox.run(&["show", "zebra"]).refused("not a day");
    sandbox.ok(&["search", "zebra"]);

    let trace = sandbox.read("trace.log");
    has(
        &trace,
        &[
            " ms] user-prompt-submit from claude-code, session s",
            "the payload is new",
            "part IDENTITY.md: sent",
        ],
    );
    has(
        &trace,
        &[
            "stop from",
            "went on after an error at src",
            "counts as lost",
            "Logged(",
            "not JSON",
            "done",
        ],
    );
    lacks(&trace, &["zebra"]);
}

#[test]
fn a_trace_that_cannot_be_written_is_told_and_stops_nothing() {
    let sandbox = Sandbox::new().with("KLAUS_LOG", "~/missing/trace.log");
    let run = sandbox.prompt("s", "hi");
    has(&run.notice(), &["cannot write KLAUS_LOG", "name another file"]);
    has(&run.context(), &[IDENTITY]);
}
