//! The index is a cache: whatever happens to it, the answers are those of the markdown.

use proptest::prelude::*;

use crate::recall::quotations::with_decision;
use crate::support::chat::Chat;
use crate::support::*;

const INDEX: &str = ".klausbot/state/index";
const PROMPT: &str = "can we send the webhooks with plain fetch instead of svix";

#[test]
fn a_damaged_index_costs_no_entry_and_mends_itself() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 5] = [
        |_| None,
        |_| Some(Vec::new()),
        |bytes| Some(bytes[..bytes.len() / 2].to_vec()),
        |bytes| Some(vec![0; bytes.len()]),
        |mut bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            Some(bytes)
        },
    ];
    for (damage, hits_manifest) in
        damages.iter().flat_map(|damage| [(damage, true), (damage, false)])
    {
        let sandbox = with_decision();
        for (path, bytes) in sandbox
            .files(INDEX)
            .into_iter()
            .filter(|(path, _)| path.ends_with("manifest") == hits_manifest)
        {
            match damage(bytes) {
                Some(bytes) => std::fs::write(path, bytes).unwrap(),
                None => std::fs::remove_file(path).unwrap(),
            }
        }
        let run = sandbox.prompt("s", PROMPT);
        has(&run.recalled(), &["We chose Svix"]);
        lacks(&run.notice(), &["klaus-hook:"]);
        assert_eq!((sandbox.said().len(), sandbox.files(INDEX).len()), (3, 2));
    }
}

#[test]
fn where_the_index_cannot_be_written_the_markdown_is_read() {
    let sandbox = with_decision();
    sandbox.delete_state();
    sandbox.write(".klausbot/state", "a file in the folder's place");
    has(&sandbox.ok(&["search", "svix"]), &["We chose Svix"]);
    has(&sandbox.prompt("s", PROMPT).recalled(), &["We chose Svix"]);
    assert_eq!(sandbox.said().len(), 3);
}

#[cfg(unix)]
#[test]
fn a_search_does_not_wait_for_the_lock() {
    let sandbox = with_decision();
    sandbox.write(".klausbot/conversations/2025-01-01.md", "quokka ".repeat(20_000));
    let holder = std::fs::File::open(sandbox.path(".klausbot")).unwrap();
    holder.lock().unwrap();
    assert_eq!(sandbox.list(&["search", "quokka", "svix"]).len(), 2);
}

#[test]
fn a_prompt_recalls_and_a_stop_indexes_after_letting_go_of_the_lock() {
    let mut sandbox = with_decision();
    sandbox.set("KLAUS_LOG", "~/trace");
    has(&sandbox.prompt("s", PROMPT).recalled(), &["We chose Svix"]);
    sandbox.reply("s", "ok");
    let trace = sandbox.read("trace");
    has(&trace, &["recalled 1", "stop from", "indexed"]);
    let mut is_locked = false;
    for line in trace.lines() {
        is_locked =
            line.contains("took the lock") || is_locked && !line.contains("let go of the lock");
        assert!(!(is_locked && (line.contains("recalled") || line.contains("indexed"))), "{trace}");
    }
}

#[test]
fn a_missing_index_is_built_a_slice_at_a_time_newest_first() {
    let sandbox = Sandbox::new();
    let filler = format!("## 09:00\n{}\n", "routine ".repeat(1_000)).repeat(20);
    for (day, name) in (1..).zip(["Aardvark", "Bittern", "Caracal", "Dugong", "Echidna", "Fossa"]) {
        let note = format!(
            "## 08:00\nThe {name} cluster is in Oslo because of the {name} contract.\n{filler}"
        );
        sandbox.write(&format!(".klausbot/conversations/2026-01-0{day}.md"), note);
    }
    lacks(&sandbox.prompt("a", "move the aardvark cluster contract").recalled(), &["Aardvark"]);
    has(&sandbox.prompt("b", "move the fossa cluster contract").recalled(), &["The Fossa cluster"]);
    sandbox.reply("b", "ok");
    has(
        &sandbox.prompt("c", "when does the aardvark contract end").recalled(),
        &["The Aardvark cluster"],
    );
}

#[test]
fn search_mends_a_typo_in_any_place_and_names_a_log_that_it_cannot_read() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s", "kubernetes validation in C++ with redis");
    sandbox.prompt("t", "plan c is a c of troubles");
    for typo in [
        "kubernetse",
        "jubernetes",
        "ukbernetes",
        "kuberntes",
        "kuberrnetes",
        "validaton",
        "validtaion",
        "redsi",
        "C++",
    ] {
        assert_eq!(
            column(&sandbox.list(&["search", typo]), "session").first().map(|id| &**id),
            Some("s"),
            "{typo}"
        );
    }
    std::fs::create_dir(sandbox.path(".klausbot/conversations/2026-01-01.md")).unwrap();
    has(&sandbox.run(&["search", "absent"]).ok().stderr, &["cannot read", "2026-01-01.md"]);
    let context = sandbox.prompt("u", "/klaus-hook:recall absent").context();
    has(&context, &["not all the logs could be searched", "2026-01-01.md"]);
}

const WORDS: [&str; 8] =
    ["quokka", "narwhal", "pangolin", "axolotl", "tapir", "ocelot", "because", "replaced"];

#[derive(Clone, Debug)]
enum Step {
    Turn { session: usize, words: [usize; 4] },
    Prompt { session: usize, word: usize },
    Import { days_ago: i64, words: [usize; 4] },
    Pin(usize),
    NextDay,
    Replace { log: usize, words: [usize; 2] },
    Append { log: usize, has_heading: bool, word: usize },
    DeleteLog(usize),
    Forget(usize),
    Search(usize),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let (word, few) = (|| 0..WORDS.len(), || 0..3_usize);
    let step = prop_oneof![
        6 => (few(), prop::array::uniform4(word())).prop_map(|(session, words)| Step::Turn { session, words }),
        2 => (few(), word()).prop_map(|(session, word)| Step::Prompt { session, word }),
        2 => (0..4_i64, prop::array::uniform4(word())).prop_map(|(days_ago, words)| Step::Import { days_ago, words }),
        1 => word().prop_map(Step::Pin),
        1 => Just(Step::NextDay),
        2 => (few(), prop::array::uniform2(word())).prop_map(|(log, words)| Step::Replace { log, words }),
        2 => (few(), any::<bool>(), word()).prop_map(|(log, has_heading, word)| Step::Append { log, has_heading, word }),
        1 => prop_oneof![few().prop_map(Step::DeleteLog), word().prop_map(Step::Forget), word().prop_map(Step::Search)],
    ];
    prop::collection::vec(step, 5..30)
}

fn take(sandbox: &Sandbox, chats: &mut [Chat], number: usize, step: Step) {
    let texts = |[a, b, c, d]: [usize; 4]| {
        [[a, b], [c, d]].map(|pair| pair.map(|word| WORDS[word]).join(" "))
    };
    let logs: Vec<_> =
        sandbox.files(".klausbot/conversations").keys().map(|path| text(path)).collect();
    let log = |nth: usize| logs.iter().rev().cycle().nth(nth);
    match step {
        Step::Turn { session, words } => {
            let [prompt, reply] = texts(words);
            chats[session].turn(&prompt, &reply);
        }
        Step::Prompt { session, word } => drop(chats[session].prompt(WORDS[word])),
        Step::Import { days_ago, words } => {
            let [prompt, reply] = texts(words);
            sandbox.wait(-days_ago * 86_400_000);
            Chat::new(sandbox, &format!("old-{number}")).unhooked_turn(&prompt, &reply);
            sandbox.wait(days_ago * 86_400_000);
            sandbox.ok(&["import"]);
        }
        Step::Pin(word) => drop(sandbox.ok(&["pin", WORDS[word]])),
        Step::NextDay => sandbox.wait(86_400_000),
        Step::Replace { log: nth, words: [from, to] } => {
            log(nth).map(|path| {
                sandbox.write(path, sandbox.read(path).replacen(WORDS[from], WORDS[to], 1))
            });
        }
        Step::Append { log: nth, has_heading, word } => {
            let heading = if has_heading { "## 23:00\n" } else { "" };
            log(nth).map(|path| {
                sandbox.write(path, format!("{}{heading}{}\n", sandbox.read(path), WORDS[word]))
            });
        }
        Step::DeleteLog(nth) => {
            log(nth).into_iter().for_each(|path| std::fs::remove_file(path).unwrap())
        }
        Step::Forget(word) => drop(sandbox.ok(&["forget", "--matching", WORDS[word], "--yes"])),
        Step::Search(word) => drop(sandbox.ok(&["search", WORDS[word]])),
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn a_fresh_index_answers_as_the_grown_one_does(steps in steps()) {
        let sandbox = Sandbox::new();
        let mut chats = ["a", "b", "c"].map(|session| Chat::new(&sandbox, session));
        chats[2].folder = sandbox.path("other");
        steps.into_iter().enumerate().for_each(|(number, step)| take(&sandbox, &mut chats, number, step));
        sandbox.wait(86_400_000);
        let answers = || {
            let searches = WORDS[..6].chunks(2).map(|words| sandbox.ok(&["search", "--all", "--json", "-n", "99", &words.join(" ")]));
            let recalls = WORDS[..6].chunks(3).map(|words| sandbox.ok(&["context", "--list", "--prompt", &words.join(" ")]));
            searches.chain(recalls).collect::<Vec<_>>()
        };
        let grown = answers();
        let _ = std::fs::remove_dir_all(sandbox.path(INDEX));
        prop_assert_eq!(grown, answers());
    }
}
