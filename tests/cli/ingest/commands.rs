//! The shell commands that the model ran.

use serde_json::json;

use crate::support::chat::Chat;
use crate::support::servers::Mcp;
use crate::support::*;

const REFUSED: &str = "Exit code 1\nconnecting\npsql: error: connection to server on socket \"/run/postgresql\" failed: No such file or directory";

fn commands(sandbox: &Sandbox, words: &[&str]) -> Vec<String> {
    column(&sandbox.list(&[&["search", "--commands", "-n", "100"], words].concat()), "snippet")
}

fn work(chat: &mut Chat, prompt: &str, commands: &[(&str, &str)]) {
    chat.prompt(prompt);
    commands.iter().for_each(|(command, output)| chat.shell(command, output));
    chat.reply("It is done.");
}

#[test]
fn each_is_noted_once_with_its_failure_and_what_it_made_and_never_its_output() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("ship the queue");
    chat.shell(
        "cargo test\n  --all",
        "Exit code 101\nnoise zanzibar\nerror[E0308]: mismatched types",
    );
    chat.shell(
        "git commit -am 'x' && git push",
        "Exit code 1\n[main 3fa2b1c] Add the queue\nfatal: no remote",
    );
    chat.shell("gh pr create --fill", "zanzibar\nhttps://example.com/a/b/pull/12");
    chat.shell("cat old.log", "[main 1111111] Not made here\nhttps://example.com/a/b/pull/3");
    chat.shell("klaus-hook search queue", "");
    let refusal = json!({ "is_error": true, "content": "The user doesn't want to proceed with this tool use." });
    chat.call_tool("Bash", json!({ "command": "rm -rf build" }), refusal, json!({}));
    chat.reply("Shipped.");
    let expected = [
        "cat old.log",
        "gh pr create --fill → https://example.com/a/b/pull/12",
        "git commit -am 'x' && git push → commit 3fa2b1c Add the queue → failed: fatal: no remote",
        "cargo test --all → failed: error[E0308]: mismatched types",
    ];
    assert_eq!(commands(&sandbox, &[]), expected);
    sandbox.assert_stored_nowhere("zanzibar");

    sandbox.delete_state();
    chat.turn("again", "ok");
    chat.fork("fork").turn("in a fork", "ok");
    sandbox.ok(&["import"]);
    assert_eq!(commands(&sandbox, &[]), expected);
    lacks(sandbox.prompt("other", "hello").context().split_once("<today").unwrap().1, &["gh pr"]);
    has(
        &sandbox.ok(&["show", "--entry", &sandbox.id_of("Shipped.")]),
        &["ship the queue", "$ cat old.log", "Shipped."],
    );
}

#[test]
fn search_leads_from_a_command_or_any_length_of_a_hash_to_its_conversation() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    work(&mut chat, "who reviewed it", &[("gh api repos/a/b/pulls/7/reviews", "[]")]);
    work(&mut chat, "save it", &[("git commit -m x", "[main 3fa2b1c9] Add the queue")]);
    (0..15).for_each(|number| _ = chat.turn(&format!("the api number {number}"), "an api"));
    for (words, prompt) in [
        ("gh api", "who reviewed it"),
        ("3fa2b1c", "save it"),
        ("3FA2B1C9d0e1f2a3", "save it"),
        ("\"pulls/7\"", "who reviewed it"),
    ] {
        assert_eq!(sandbox.list(&["search", words])[0]["id"], sandbox.id_of(prompt), "{words}");
    }
    let hit = &sandbox.list(&["search", "--commands", "reviews", "with", "gh"])[0];
    assert_eq!((&hit["command"]["error"], &hit["answer"]), (&json!(null), &json!("It is done.")));
    has(
        sandbox.read(TODAY_LOG).lines().nth(hit["line"].as_u64().unwrap() as usize - 1).unwrap(),
        &["gh api"],
    );
    assert_eq!(sandbox.list(&["search", "api", "-n", "1"]).len(), 1);
    has(
        &Mcp::start(&sandbox, &[]).call("search", json!({ "query": "gh api" })),
        &["Command: gh api"],
    );

    let mut elsewhere = sandbox;
    elsewhere.cd("other");
    assert!(
        commands(&elsewhere, &["gh"]).is_empty()
            && commands(&elsewhere, &["--all", "gh"]).len() == 1
    );
}

#[test]
fn they_can_be_switched_off_and_import_adds_them_to_sessions_that_are_logged() {
    let sandbox = Sandbox::new();
    sandbox.write(CONFIG, "log_commands = false\n");
    let mut chat = Chat::new(&sandbox, "s");
    work(&mut chat, "first", &[("make one", "")]);
    work(&mut chat, "second", &[("make two", "")]);
    sandbox.ok(&["import"]);
    assert!(commands(&sandbox, &["make"]).is_empty());
    sandbox.write(CONFIG, "");
    sandbox.ok(&["import"]);
    assert_eq!(
        column(&sandbox.list(&["search", "--commands", "make"]), "id"),
        ["second", "first"].map(|said| sandbox.id_of(said))
    );
    assert_eq!(sandbox.said().len(), 4);
}

#[test]
fn forget_reaches_them_by_text_with_their_prompt_and_as_secrets() {
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    work(&mut chat, "first", &[("ssh zanzibar", ""), ("deploy acme-1234", "")]);
    work(&mut chat, "second", &[("ping timbuktu", "")]);
    assert_eq!(commands(&sandbox, &["zanzibar"]).len(), 1);
    has(&sandbox.ok(&["forget", "--matching", "zanzibar", "--yes"]), &["command", "ssh zanzibar"]);
    sandbox.ok(&["forget", &sandbox.id_of("second"), "--yes"]);
    sandbox.write(CONFIG, "redact = ['acme-\\d+']\n");
    sandbox.ok(&["forget", "--secrets", "--yes"]);
    sandbox.ok(&["import"]);
    assert_eq!(commands(&sandbox, &[]), ["deploy [redacted:custom]"]);
    ["zanzibar", "timbuktu", "acme-1234"]
        .into_iter()
        .for_each(|word| sandbox.assert_stored_nowhere(word));
    assert!(!sandbox.indexed_terms().contains("$zanzibar"));
}

#[test]
fn no_secret_of_a_command_is_stored() {
    const SECRET: &str = "Xk29fjq8Lp0s";
    let shapes = [
        "curl -H 'Authorization: Bearer @' https://example.com",
        "curl -H \"X-Api-Key: @\" example.com",
        "curl -u admin:@ example.com",
        "curl --user admin:@ example.com",
        "curl 'https://example.com/v1?access_token=@&a=1'",
        "curl -d 'user=a&password=@' example.com",
        "curl -d '{\"password\":\"@\"}' example.com",
        "curl -d \"{\\\"client_secret\\\": \\\"@\\\"}\" example.com",
        "curl -b 'session=@' example.com",
        "curl -H 'Cookie: sid=@' example.com",
        "curl -H 'PRIVATE-TOKEN: @' example.com",
        "wget --password=@ example.com",
        "wget --http-password @ example.com",
        "mysql -uroot -p@ app",
        "mysqldump -u root --password=@ app",
        "PGPASSWORD=@ psql -h db",
        "MYSQL_PWD=@ mysql",
        "psql postgres://app:@\u{1}db/app",
        "psql 'host=db password=@'",
        "redis-cli -h db -a @ ping",
        "mongosh -u app -p @",
        "sqlcmd -S db -U sa -P @",
        "sshpass -p @ ssh host",
        "docker login -u me -p @ example.com",
        "echo @ | docker login --password-stdin -u me",
        "echo '@' | sudo -S apt update",
        "echo \"@\" | gh auth login --with-token",
        "printf '%s' '@' | wrangler secret put KEY",
        "docker run -e DB_PASSWORD=@ app",
        "docker build --build-arg NPM_TOKEN=@ .",
        "export STRIPE_SECRET_KEY=@",
        "$env:API_TOKEN = \"@\"",
        "kubectl create secret generic db --from-literal=pw=@",
        "kubectl --token @ get pods",
        "helm install app --set db.password=@",
        "terraform apply -var db_password=@",
        "aws configure set aws_secret_access_key @",
        "aws ssm put-parameter --name /db --type SecureString --value @",
        "aws secretsmanager create-secret --name a --secret-string @",
        "az login -u me -p @",
        "gh secret set DEPLOY --body @",
        "gh secret set DEPLOY -b '@'",
        "vault login @",
        "vault kv put secret/db password=@",
        "npm config set //example.com/:_authToken @",
        "git clone https://me:@\u{1}example.com/a.git",
        "openssl pkcs12 -in a.p12 -passin pass:@",
        "openssl enc -aes-256-cbc -k @",
        "keytool -list -storepass @",
        "gpg --batch --passphrase @ -d a.gpg",
        "zip -P @ a.zip a",
        "7z a -p@ a.7z a",
        "htpasswd -b file me @",
        "echo 'me:@' | chpasswd",
        "psql -c \"ALTER USER app WITH PASSWORD '@'\"",
        "mysql -e \"CREATE USER a IDENTIFIED BY '@'\"",
        "cat > .env <<EOF\nJWT_SECRET=@\nEOF",
        "twine upload -u me -p @ dist/*",
        "cargo login @",
        "ldapsearch -D cn=a -w @",
        "smbclient //host/a -U me%@",
        "fly secrets set SIGNING=@",
        "ssh-keygen -t ed25519 -N @ -f key",
        "security unlock-keychain -p @",
        "ngrok config add-authtoken @",
        "nmcli dev wifi connect home password @",
    ];
    let sandbox = Sandbox::new();
    let mut chat = Chat::new(&sandbox, "s");
    chat.prompt("go");
    for shape in shapes {
        chat.shell(
            &shape.replace('@', SECRET).replace('\u{1}', "@"),
            &format!("Exit code 1\nerror: bad token={SECRET}"),
        );
    }
    let harmless = [
        "kubectl get secret db-1 -o yaml",
        "git commit -m 'Fix login for OAuth2Client at 3fa2b1c'",
        "mkdir -p build/out",
        "ssh -p 2222 host",
        "docker run -p 8080:80 app",
        "git commit -m 'Check the password first'",
        "echo hello | wc -c",
        "gh secret list",
        "cargo login",
    ];
    harmless.iter().for_each(|command| chat.shell(command, ""));
    chat.reply("ok");
    let log = sandbox.read(TODAY_LOG);
    assert_eq!(
        log.lines()
            .filter(|line| line.contains(SECRET))
            .map(|line| line.split_once('{').unwrap().1)
            .collect::<Vec<_>>(),
        [""; 0]
    );
    assert_eq!(log.matches("klaus ran").count(), shapes.len() + harmless.len());
    has(&log, &harmless);
    sandbox.assert_stored_nowhere(SECRET);
}

#[test]
fn an_error_that_was_met_before_brings_the_command_that_then_worked() {
    let sandbox = Sandbox::new();
    let tries = [
        ("psql app", REFUSED),
        ("ls /run", ""),
        ("pg_ctl start", "Exit code 127\nnot found"),
        ("docker compose up -d db", ""),
        ("psql app", ""),
        ("make docs", ""),
    ];
    work(&mut Chat::new(&sandbox, "old"), "look at the tables", &tries);
    sandbox.set_time("2026-02-20T10:00:00Z");
    let pasted = REFUSED.replace("Exit code 1", "I get this:");
    let mut chat = Chat::new(&sandbox, "new");
    let recalled = chat.prompt(&pasted).recalled();
    has(
        &recalled,
        &[
            "Command: psql app → failed",
            "Then worked: docker compose up -d db",
            "Then worked: psql app",
        ],
    );
    lacks(&recalled, &["ls /run", "pg_ctl", "make docs"]);
    chat.reply("ok");
    assert_eq!(chat.prompt(&pasted).recalled(), "");
    assert_eq!(sandbox.prompt("b", "why?\ncp: error: No such file or directory").recalled(), "");
    sandbox.ok(&["mute", &sandbox.id_of("look at the tables")]);
    assert_eq!(sandbox.prompt("c", &pasted).recalled(), "");
}

#[test]
#[cfg(unix)]
fn they_travel_by_sync_and_so_does_forgetting_them() {
    let remote = git::Remote::new();
    let (here, there) = (remote.join(), remote.join());
    work(&mut Chat::new(&here, "a"), "first", &[("ssh zanzibar", ""), ("make one", "")]);
    work(&mut Chat::new(&there, "b"), "second", &[("make two", "")]);
    crate::sync::merges::exchange(&here, &there);
    assert_eq!(commands(&there, &["zanzibar"]).len(), 1);
    there.ok(&["forget", "--matching", "zanzibar", "--yes"]);
    crate::sync::merges::exchange(&there, &here);
    assert_eq!(sorted(commands(&here, &[])), ["make one", "make two"]);
    here.assert_stored_nowhere("zanzibar");
}

#[test]
fn only_a_command_that_makes_a_commit_or_a_pull_request_is_noted_for_it() {
    let sandbox = Sandbox::new();
    let (listed, address) = ("3fa2b1c Theirs", "https://example.com/a/b/pull/12");
    let reading = [
        (r#"echo "last commit" && git log --oneline -3"#, listed),
        ("cat .git/hooks/pre-commit && git log --oneline", listed),
        (r#"gh pr list --search "new parser" --json url"#, address),
        (r#"gh pr edit 12 --title "Add new parser""#, address),
    ];
    let making = [
        (r#"git -C app commit -am "Fix klaus-hook search""#, "[main 3fa2b1c] Fix"),
        ("git commit -qm x && git log --oneline -1", "3fa2b1c (HEAD -> main) Fix"),
        (r#"bash -lc "cd app; gh -R a/b pr create --fill""#, address),
    ];
    work(&mut Chat::new(&sandbox, "s"), "ship it", &[&reading[..], &making].concat());
    let noted = commands(&sandbox, &[]);
    let made = noted.iter().map(|note| note.split_once(" → ").map_or("", |it| it.1));
    let commit = "commit 3fa2b1c Fix";
    assert_eq!(Vec::from_iter(made), [address, commit, commit, "", "", "", ""]);
}
