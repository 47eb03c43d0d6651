//! `search` and `show`

use crate::support::*;

/// Each text as an exchange of its own, far enough from the others that only its own words count.
fn with_days(days: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (day, text) in days {
        sandbox.write(
            &format!(".klausbot/conversations/{day}.md"),
            format!("## 10:00:00\n\n**User:**\n{text}\n\n---\n"),
        );
    }
    sandbox
}

fn found(sandbox: &Sandbox, query: &str) -> Vec<String> {
    column(&sandbox.list(&["search", query]), "snippet")
}

#[test]
fn words_are_found_in_any_form() {
    let cases = [
        ("we deployed it", "deploying", "redeployment"),
        ("she bought two", "buy", "buyer"),
        ("happy queries", "happiness query", "happen"),
        ("un Café crème", "cafe CRÈME", "caf"),
        ("cafe\u{301} Straße", "strasse", "stra"),
        ("Новые книги", "книга", "кни"),
        ("今天玩成语接龙游戏", "成语", "语成"),
        ("データベースを使う", "データベース", "テスト"),
        ("用Rust写的", "rust", "rus"),
        ("call parse_config first", "config", "fig"),
        ("call parseXMLConfig first", "xml", "pars3"),
        ("written in JavaScript", "javascript", "scrip"),
        ("call parse_config first", "parseConfig", "figure"),
        ("see src/store/log.rs:42", "store/log.rs", "stor3"),
        ("to be or not to be", "to be", "bee"),
    ];
    for (text, query, near_miss) in cases {
        let sandbox = with_days(&[("2026-01-01", text), ("2026-01-02", "something unrelated")]);
        assert_eq!(found(&sandbox, query), [text], "{query}");
        assert_eq!(found(&sandbox, near_miss), [""; 0], "{near_miss}");
    }
}

#[test]
fn a_guess_at_a_typo_ranks_below_a_word_as_typed() {
    let (typed, guessed) = ("a greenhouse, at long last", "harried");
    let sandbox = with_days(&[("2026-01-01", typed), ("2026-01-02", guessed)]);
    assert_eq!(found(&sandbox, "married greenhouse"), [typed, guessed]);
}

#[test]
fn a_phrase_is_required_and_a_whole_path_ranks_first() {
    let sandbox = with_days(&[
        ("2026-01-01", "the connection\nrefused us"),
        ("2026-01-02", "refused connection"),
        ("2026-01-03", "main src rs"),
        ("2025-01-01", "in src/main.rs"),
    ]);
    assert_eq!(found(&sandbox, "\"connection refused\""), ["the connection refused us"]);
    assert_eq!(found(&sandbox, "connection refused").len(), 2);
    assert_eq!(found(&sandbox, "src/main.rs"), ["in src/main.rs", "main src rs"]);
    assert_eq!(found(&sandbox, "\"?!"), [""; 0]);
}

#[test]
fn a_date_in_the_query_favours_that_time() {
    let days = [
        "2024-06-01",
        "2025-03-10",
        "2025-05-08",
        "2025-12-30",
        "2026-01-20",
        "2026-01-26",
        "2026-01-28",
        "2026-01-29",
    ];
    let sandbox = with_days(&days.map(|day| (day, "the queue")));
    let dates =
        |arguments: &[&str]| column(&sandbox.list(&[&["search"], arguments].concat()), "date");
    let cases = [
        ("queue", 7),
        ("queue yesterday", 6),
        ("queue on Monday", 5),
        ("queue 3 days ago", 5),
        ("queue last week", 4),
        ("queue last month", 3),
        ("queue on 8 May, 2025", 2),
        ("queue 2025-05-08", 2),
        ("queue in March", 1),
        ("queue 2025-03", 1),
        ("queue in 2024", 0),
        ("queue may fail", 7),
    ];
    cases.iter().for_each(|(query, day)| assert_eq!(dates(&[query])[0], days[*day], "{query}"));
    assert_eq!(dates(&["what did we do yesterday?"]), ["2026-01-28"]);
    assert_eq!(
        dates(&["queue", "--since", "2025-05-08", "--until", "2026-01-20", "--limit", "2"]),
        ["2026-01-20", "2025-12-30"]
    );
}

#[test]
fn a_hit_is_a_prompt_with_its_reply_even_among_parallel_sessions() {
    let mut sandbox = Sandbox::new();
    sandbox.prompt("a", "which queue?");
    sandbox.prompt("b", "which colour?");
    sandbox.wait(5_000);
    sandbox.reply(
        "a",
        &format!(
            "{}\nwe chose SQLite for the queue\n{}",
            "before ".repeat(50),
            "after ".repeat(50)
        ),
    );
    sandbox.reply("b", "blue");
    let hits = sandbox.list(&["search", "queue", "sqlite"]);
    assert_eq!(hits.len(), 1);
    let hit = &hits[0];
    assert_eq!(
        [&hit["date"], &hit["time"], &hit["project"], &hit["path"]],
        ["2026-01-29", "09:15:23", "~/app", &text(&sandbox.path(TODAY_LOG))]
    );
    assert_eq!(hit["ids"], serde_json::json!([sandbox.id_of("which queue?"), hit["id"]]));
    assert_eq!(
        sandbox.read(TODAY_LOG).lines().nth(hit["line"].as_u64().unwrap() as usize - 1),
        Some("we chose SQLite for the queue")
    );
    assert!(hit["score"].as_f64().unwrap() > 0.0);
    has(
        &sandbox.ok(&["search", "sqlite"]),
        &[
            "2026-01-29 09:15:23  ~/app",
            &format!("2026-01-29.md:{}", hit["line"]),
            "…before",
            "SQLite",
            "after…",
        ],
    );

    sandbox.cd("other");
    has(&sandbox.run(&["search", "queue"]).ok().stderr, &["nothing matched in ~/other; --all"]);
    assert_eq!(sandbox.list(&["search", "--all", "queue"]).len(), 1);
}

#[test]
fn an_exchange_gains_from_the_one_before_it() {
    let sandbox = Sandbox::new();
    for prompt in ["about the invoice", "send it Friday", "lunch", "weather", "send it Friday"] {
        sandbox.wait(1_000);
        sandbox.prompt("s", prompt);
    }
    let hits: Vec<_> = sandbox
        .list(&["search", "send invoice"])
        .into_iter()
        .filter(|hit| hit["snippet"] == "send it Friday")
        .collect();
    assert_eq!(column(&hits, "time"), ["09:15:25", "09:15:28"]);
}

#[test]
fn show_prints_a_day() {
    let sandbox = with_days(&[("2026-01-28", "then"), ("2026-01-29", "now")]);
    assert_eq!(sandbox.ok(&["show"]), sandbox.read(TODAY_LOG));
    assert_eq!(sandbox.ok(&["show", "yesterday"]), sandbox.ok(&["show", "2026-01-28"]));
    has(&sandbox.ok(&["show", "Wednesday"]), &["then"]);
    has(&sandbox.run(&["show", "2020-01-01"]).ok().stderr, &["nothing was logged on 2020-01-01"]);
    sandbox.run(&["show", "../important"]).refused("is not a day");
}

#[test]
fn a_phrase_is_found_in_any_spelling_behind_hundreds_that_have_only_its_words() {
    let sandbox = Sandbox::new();
    let entry = |text: &str| format!("## 10:00:00\n\n**User:**\n{text}\n\n---\n\n");
    let log = |day: &str| format!(".klausbot/conversations/2026-01-{day}.md");
    let padded = |text: &str| entry(&format!("{text} {}", "and more words ".repeat(20)));
    sandbox.write(
        &log("20"),
        entry("menu cafe menu cafe menu, then cafe")
            .replace("cafe menu", "cafe or menu")
            .repeat(300),
    );
    sandbox.write(&log("01"), padded("the CAFÉ\nmenu") + &padded("in cafeMenu.rs"));
    sandbox.write(&log("02"), entry("nothing"));
    sandbox.write(&log("02 2"), padded("a copy's cafe-menu"));
    sandbox.write(PINS, format!("- a pinned cafe menu {}\n", "and more words ".repeat(20)));
    assert_eq!(found(&sandbox, "\"cafe menu\"").len(), 4);
}
