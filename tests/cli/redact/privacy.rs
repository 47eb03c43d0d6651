//! What must not be written. Every token here is built at run time, so that no scanner finds one in
//! the repository.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::*;

fn random(length: usize) -> String {
    "q7W2zK9x".chars().cycle().take(length).collect()
}

/// What is logged of each text.
fn logged(texts: &[String]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    texts.iter().for_each(|text| drop(chat.assistant(text)));
    chat.end();
    sandbox.said()
}

#[track_caller]
fn assert_logged(texts: &[String], expected: &[String]) {
    let logged = logged(texts);
    assert_eq!(logged.len(), expected.len());
    assert_eq!(
        logged
            .iter()
            .zip(expected)
            .filter(|(logged, expected)| logged != expected)
            .collect::<Vec<_>>(),
        []
    );
}

#[test]
fn each_kind_of_secret_is_redacted() {
    let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
    let (line, short) = (random(64), random(12));
    let cases = [
        ("a @ b", format!("{begin}\n{line}\n{short}\n{end}"), "private-key"),
        ("a @\n\nand then prose", format!("{begin}\n{line}\n{line}\n{short}"), "private-key"),
        (r#"{"k":"@\n"}"#, format!(r"{begin}\n{line}\n{end}"), "private-key"),
        ("key @.", format!("sk-ant-api03-{}", random(90)), "anthropic-key"),
        ("OPENAI_API_KEY=@", format!("sk-proj-{}", random(48)), "openai-key"),
        ("(@)", format!("ghp_{}", random(36)), "github-token"),
        ("@", format!("AKIA{}", random(16).to_uppercase()), "aws-key"),
        ("jwt @", format!("eyJ{0}.eyJ{0}.{0}", random(20)), "jwt"),
        ("-H 'Authorization: Bearer @'", random(12), "authorization"),
        ("authorization: Basic @", format!("{short}=="), "authorization"),
        ("use bearer @ here", random(30), "authorization"),
        ("postgres://app:@@db:5432/x", "p@ss-word".into(), "url-password"),
        ("redis://:@@localhost", "hunter".into(), "url-password"),
        ("https://hooks.slack.com/services/@", format!("T0/B0/{}", random(24)), "webhook"),
        ("export API_KEY=@", "abcdef".into(), "secret"),
        ("AWS_SECRET_ACCESS_KEY=@ ./run", format!("{short}/{short}+"), "secret"),
        ("aws_secret_access_key = @", random(40), "secret"),
        ("DB_PASSWORD=\"@\"", "correct horse battery".into(), "password"),
        ("DB_PASSWORD=@", "a;b&c(d".into(), "password"),
        ("MYSQL_PASSWORD: @", "swordfish".into(), "password"),
        ("mysql --password=@ db", "hunter".into(), "password"),
        ("Server=x;Password=@;Port=1", "hunter".into(), "password"),
        ("password: @", "hunter2".into(), "password"),
        (r#"{"clientSecret": "@"}"#, short.clone(), "secret"),
        (r#"{\"api_key\": \"@\"}"#, short.clone(), "secret"),
        ("const token = '@';", short.clone(), "secret"),
        ("X-Api-Key: @", short.clone(), "secret"),
        ("GET /x?access_token=@&page=2", short.clone(), "secret"),
    ];
    let texts: Vec<_> =
        cases.iter().map(|(around, secret, _)| around.replacen('@', secret, 1)).collect();
    let expected: Vec<_> = cases
        .iter()
        .map(|(around, _, kind)| around.replacen('@', &format!("[redacted:{kind}]"), 1))
        .collect();
    assert_logged(&texts, &expected);
    assert_logged(&expected, &expected);
}

#[test]
fn ordinary_code_and_prose_are_untouched() {
    let header = format!(
        "From -----{0} PRIVATE KEY----- to -----END PRIVATE KEY-----, or -----{0} PRIVATE KEY----- and\non.",
        "BEGIN"
    );
    let near_misses = [
        "a risk-based task-management-system-for-everyone and sk-learn-is-a-python-library",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000",
        &header,
        "-----BEGIN PUBLIC KEY-----\nq7W2zK9xq7W2zK9xq7W2zK9x\n-----END PUBLIC KEY-----",
        "the bearer of bad news; Bearer authentication; Authorization: Bearer $TOKEN or Bearer <token>",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_HERE",
        "http://localhost:8080/a@b ssh://git@host:22/x https://u:${PASSWORD}@host http://h:80?mail=a@b",
        "https://hooks.slack.com/services/ is the prefix",
        "let token = self.next_token(); password: String, secret: Option<Secret>, token: Token::Eof",
        "api_key = os.environ[\"API_KEY\"]; token = process.env.GITHUB_TOKEN; secret = config.oauth2.secret",
        "login(user=user, password=password) and connect(password=args.password)",
        "max_tokens=4096 primary_key=user_id_2024 key: value1234 tokenizer=bert-base-2",
        "API_KEY=$OTHER TOKEN=${{ secrets.X }} PASSWORD=<password> SECRET= API_KEY=your_key_here TOKEN=$(gh auth token)",
        "if token == 'identifier' || password === confirm { token = \"number\" }",
        "Reset your password: follow the link. The secret: patience. One token: the first.",
        "label = { password: \"Enter your password\" }; credentials: 'include'; PASSWORD_FILE=/run/secrets/db",
        "password: Base64String; token: usize = 5; PWD=/home/me bypass=enabled1",
        "npm_config_registry hf_hub_download ASIAN_MARKETS eyJust.a.word",
    ]
    .map(String::from);
    assert_logged(&near_misses, &near_misses);
}

#[test]
fn private_text_is_dropped_to_its_end_or_the_messages() {
    let texts = [
        "a <private>b</private> c",
        "a <PRIVATE>b\nc",
        "a <private>b <private>c</private> d</private> e",
        "a </private> b",
        "<private>all</private>",
    ];
    assert_eq!(logged(&texts.map(String::from)), ["a  c", "a ", "a  e", "a </private> b"]);
}

#[test]
fn one_filter_guards_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, r"redact = ['ACME-\d+', '(?i)bluebird']");
    let token = format!("ghp_{}", random(36));
    let text = format!("[!important] {token} ACME-42 BlueBird <private>diagnosis</private> end");
    let mut chat = Chat::new(&sandbox, "s");
    let told = chat.prompt(&text).notice();
    chat.tool("Bash", json!({ "command": format!("{} {text}", "x".repeat(170)) }), true);
    chat.tool("Bash", json!({ "command": text }), true);
    chat.tool("Write", json!({ "file_path": text }), false);
    chat.tool("TodoWrite", json!({ "todos": [{ "content": text }] }), false);
    chat.reply(&text);
    chat.call("pre-compact", json!({}));
    sandbox.ok(&["pin", "--global", &text]);
    sandbox.pipe(&["stop"], format!(r#"{{"prompt":{text}}}"#)).refused("");
    Chat::new(&sandbox, "old").unhooked_turn(&text, &text);
    sandbox.ok(&["import", "--pins"]);
    has(&told, &["[redacted:github-token] [redacted:custom] [redacted:custom] end"]);
    ["q7W2", "ACME-42", "BlueBird", "diagnosis"]
        .iter()
        .for_each(|secret| sandbox.assert_stored_nowhere(secret));
}

#[test]
fn ids_depend_on_neither_the_config_nor_removed_text() {
    let ids = |config: &str, secret: &str| {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, config);
        let mut chat = Chat::new(&sandbox, "s");
        chat.turn(&format!("hi <private>{secret}</private> ACME-1"), "ok");
        chat.unhooked_turn(&format!("API_KEY={secret} ACME-1"), "ok");
        chat.end();
        (column(&sandbox.entries(), "id"), sandbox.read(TODAY_LOG))
    };
    assert_eq!(ids("", "1234"), ids("", "9999"));
    assert_eq!(ids("", "1234").0, ids("redact = ['ACME']", "1234").0);
}

#[test]
fn a_turn_under_klaus_disable_is_never_logged() {
    // Esc leaves a turn without its Stop, and a `!command` without its prompt hook.
    for (has_turn_ids, hooks) in [true, false]
        .into_iter()
        .flat_map(|ids| ["both", "prompt", "stop"].map(|hooks| (ids, hooks)))
    {
        let sandbox = Sandbox::new();
        let mut chat = Chat::new(&sandbox, "s");
        chat.has_turn_ids = has_turn_ids;
        chat.turn("before", "A");
        chat.env.push(("KLAUS_DISABLE", "1"));
        chat.next_turn();
        let mut printed = chat.call("session-start", json!({ "source": "resume" })).stdout;
        if hooks != "stop" {
            printed +=
                &chat.call("user-prompt-submit", json!({ "prompt": "hush [!important] x" })).stdout;
        }
        chat.user("hush [!important] x");
        chat.assistant("hush prose");
        chat.tool("Bash", json!({ "command": "hush" }), false);
        if hooks != "prompt" {
            printed += &chat.reply("hush reply").stdout;
        }
        printed += &chat.call("pre-compact", json!({})).stdout;
        assert_eq!(printed, "");
        chat.env.clear();

        chat.fork("fork").turn("forked", "B");
        chat.turn("after", "C");
        sandbox.delete_state();
        sandbox.ok(&["import", "--pins"]);
        chat.turn("last", "D");
        assert_eq!(
            sandbox.said(),
            ["before", "A", "forked", "B", "after", "C", "last", "D"],
            "{has_turn_ids} {hooks}"
        );
        sandbox.assert_stored_nowhere("hush");
    }
}

#[test]
fn an_excluded_folder_is_silent_and_stays_out_once_the_rule_is_gone() {
    let mut sandbox = Sandbox::new();
    sandbox.write(CONFIG, r#"exclude = ["~/secret/"]"#);
    sandbox.cd("secret/sub");
    let mut chat = Chat::new(&sandbox, "s");
    assert_eq!(chat.prompt("hush").stdout + &chat.reply("hush").stdout, "");
    Chat::new(&sandbox, "unhooked").unhooked_turn("hush", "hush");
    assert_eq!(sandbox.ok(&["context"]), "");
    has(
        &sandbox.ok(&["import"]),
        &["0 added", "2 messages: in an excluded folder", "2 messages: off the record"],
    );

    sandbox.cd("secretive");
    Chat::new(&sandbox, "near").turn("heard", "ok");
    sandbox.write(CONFIG, "");
    sandbox.ok(&["import", "../.claude/projects/app/s.jsonl"]);
    assert_eq!(sandbox.said(), ["heard", "ok"]);
    sandbox.assert_stored_nowhere("hush");
}

#[test]
fn a_broken_privacy_setting_records_nothing_until_it_is_mended() {
    let broken = [
        "redact = ['(ACME']",
        "redact = 'ACME'",
        "redact = ['ACME'",
        "exclude = [7]",
        "exclude = ['relative']",
        "exclude = ['~/work/a**b']",
        "exlude = ['~/app']",
        "[privacy]\nexclude = ['~/app']",
        "[projects]\nredact = ['ACME']",
    ];
    for config in broken {
        let sandbox = Sandbox::new();
        sandbox.write(CONFIG, config);
        let mut chat = Chat::new(&sandbox, "s");
        let run = chat.prompt("[!important] held back");
        has(&run.context(), &[IDENTITY]);
        has(&run.notice(), &["config.toml line", "nothing is being recorded"]);
        lacks(&run.notice(), &["ACME"]);
        assert_eq!(chat.reply("held back").stdout, "", "{config}");
        assert_eq!(
            [sandbox.run(&["import"]).code, sandbox.run(&["pin", "held back"]).code],
            [Some(1); 2]
        );
        sandbox.assert_stored_nowhere("held back");

        sandbox.write(CONFIG, "");
        chat.end();
        assert_eq!(sandbox.said().len(), 2);
    }
}
