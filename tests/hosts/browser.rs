//! The viewer in Chromium. browser.mjs does the browsing.

use std::os::unix::fs::symlink;

use crate::rig::{CURRENT, Rig, npm_install, on_path};
use crate::support::chat::Chat;
use crate::support::servers::Viewer;
use crate::support::*;

const TYPED: &str = "- old\n+ new\n__init__ and */* in C:\\work\\.cache\n    {\n      \"a\": 1\n    }\n\n[key]: value\n# no heading";

/// Runs a script, whose arguments are Chromium's path and then these. Returns what it printed.
fn browse(sandbox: &mut Sandbox, script: &[&str], arguments: &[&str]) -> String {
    // Debian starts Chromium through a shell script.
    for tool in ["uname", "grep", "sed", "cat", "id", "df", "awk", "tail"] {
        let link = sandbox.root.join("bin").join(tool);
        if !link.exists() {
            symlink(on_path(tool), link).unwrap();
        }
    }
    sandbox.set("NODE_PATH", &text(&npm_install(&["playwright-core@1.66.1"]).join("node_modules")));
    let chromium = text(&on_path("chromium"));
    let arguments = [script, &[&chromium], arguments].concat();
    finish(start(&mut sandbox.program(on_path("node"), &arguments), "")).ok().stdout
}

#[test]
#[ignore = "needs npm and chromium"]
fn stats_shows_what_a_real_session_cost() {
    let mut rig = Rig::new(&[CURRENT]);
    let session = rig.turn("[!important] Postgres is on 5433", &[]);
    rig.turn("and now", &["--resume", &session]);
    let viewer = Viewer::start(&rig);
    let script = "(async ([executablePath, address]) => {
        const browser = await require('playwright-core').chromium.launch({ executablePath });
        const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
        await page.goto(address + 'stats');
        await page.locator('svg rect').first().waitFor();
        console.log(await page.getByRole('main').innerText());
        await browser.close();
    })(process.argv.slice(1))";
    let shown = browse(&mut rig.sandbox, &["--eval", script], &[&viewer.address]);
    has(&shown, &["of 2 prompts", "guidance", "identity", "pins"]);
}

#[test]
#[ignore = "needs npm and chromium"]
fn a_person_browses_searches_pins_and_forgets_and_logged_text_does_nothing() {
    let mut sandbox = Sandbox::new();
    // It stands for another site, which must never be asked for anything.
    let elsewhere = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let site = format!("http://{}", elsewhere.local_addr().unwrap());
    let hostile = format!(
        "hostile <img src={site}/a onerror=\"document.title='ran'\"> <script>document.title='ran'</script>\n\n\
         <iframe src={site}/b></iframe><meta http-equiv=refresh content='0;{site}/c'>\n\n\
         ![picture]({site}/d) [one](javascript:document.title='ran') [two](JaVa&#x53;cript:alert(1)) <javascript:alert(1)>\n\
         [three](data:text/html,hi) [four](../forget) [web]({site}/e\"onclick=\"alert(1))\n\n\
         ```\"><script>alert(1)</script>\n{}\n```\n\n{}\n[!important] <b onmouseover=alert(1)>hostile pin",
        "wide ".repeat(80),
        "unbroken".repeat(40),
    );
    let reply = format!(
        "A **table**:\n\n|a|b|\n|-:|:-|\n|1|2|\n\n{}",
        hostile.split("[!important]").next().unwrap()
    );
    let mut chat = Chat::new(&sandbox, "hostile");
    chat.prompt(&hostile);
    chat.shell("echo '<script>alert(1)</script>'", "");
    chat.reply(&reply);
    let lines: String = (0..300)
        .map(
            |line| {
                if line == 250 { "the aardvark line\n".into() } else { format!("line {line}\n") }
            },
        )
        .collect();
    Chat::new(&sandbox, "typed").turn(TYPED, &lines);
    Chat::new(&sandbox, "queue")
        .turn("why did we drop Redis?", "It lost jobs; the door code is walrus.");
    Chat::new(&sandbox, "regret").turn("a whole session about narwhals", "Narwhals indeed.");
    let mut far = Chat::new(&sandbox, "far");
    far.folder = sandbox.write("other/file", "").parent().unwrap().to_owned();
    far.prompt(&format!("{} bittern", "a long paragraph ".repeat(400)));
    far.assistant("A note about the egret.");
    far.shell("feed  'the  dormouse'\nsleep 1", "");
    far.reply(&format!("{lines}See [the page](https://example.com/capybara)."));
    let viewer = Viewer::start(&sandbox);

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/browser.mjs");
    browse(&mut sandbox, &[script], &[&viewer.address, TYPED]);

    assert_eq!(sandbox.pins(), ["<b onmouseover=alert(1)>hostile pin", "Postgres is on 5433"]);
    assert_eq!(sandbox.said()[4..5], ["why did we drop Redis?"]);
    ["walrus", "arwhal"].iter().for_each(|word| sandbox.assert_stored_nowhere(word));
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err());
}
