//! How the agents' own privacy commands and settings bear on ours.

use crate::agent::*;
use crate::rig::*;
use crate::support::*;

/// Without an account the client does not offer the command, so only its wording can be checked.
#[test]
#[ignore = "needs npm"]
fn pause_memory_still_answers_in_the_words_that_we_look_for() {
    let client = std::fs::read(Rig::bare(&[CURRENT]).tool("claude")).unwrap();
    for words in ["Memory paused for this session", "Memory resumed"] {
        let utf16: Vec<_> = words.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let has = |bytes| memchr::memmem::find(&client, bytes).is_some();
        assert!(has(words.as_bytes()) || has(&utf16), "{words}");
    }
}

#[test]
#[ignore = "needs npm"]
fn claude_purge_takes_the_transcripts_and_forget_takes_our_copy() {
    let rig = &Rig::new(&[CURRENT]);
    rig.turn("about the walrus", &[]);
    rig.client("claude", &["purge", "--yes", &text(&rig.folder)], "").ok();
    assert_eq!(rig.transcripts(), "");
    assert_eq!(rig.said(), ["about the walrus", "ok"]);
    rig.ok(&["forget", "--project", ".", "--yes"]);
    rig.assert_stored_nowhere("walrus");
}

#[test]
#[ignore = "needs npm"]
fn our_variables_reach_geminis_hooks_in_a_github_job() {
    let rig = &rig_for(&[Kind::Gemini], &[]);
    let agent = Agent::installed(rig, Kind::Gemini);
    let in_job = ("GITHUB_SHA", "3fa2b1c");
    agent.run(&[], "off the record", &[in_job, ("KLAUS_DISABLE", "1")]);
    agent.run(&[], "elsewhere", &[in_job, ("KLAUS_HOME", &text(&rig.path("other")))]);
    agent.run(&[], "as usual", &[in_job]);
    assert_eq!(rig.said(), ["as usual", "ok"]);
    let elsewhere = rig.files("other/conversations").into_values().flatten().collect();
    has(&String::from_utf8(elsewhere).unwrap(), &["elsewhere"]);
}
