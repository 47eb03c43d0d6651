//! Search by meaning. With the `semantic` feature these fetch a real model, once, into `target/tmp`.

use crate::support::*;

#[test]
#[cfg(not(feature = "semantic"))]
fn a_build_without_it_says_how_to_get_it() {
    let sandbox = Sandbox::new();
    sandbox.run(&["embed"]).refused("--features semantic");
    assert!(sandbox.files(".klausbot").is_empty());
}

#[cfg(all(feature = "semantic", unix))]
mod with_a_model {
    use std::fs;
    use std::io::{Read, Write};
    use std::path::{Path, PathBuf};
    use std::sync::LazyLock;

    use serde_json::json;

    use super::*;
    use crate::home::faults::limit_file_size;
    use crate::support::servers::{Mcp, Viewer};

    const EXCHANGES: [(&str, &str); 5] = [
        ("Invoices show wrong totals", "Rounding cents broke the sum."),
        ("Login expires too fast", "Tokens last a week now."),
        ("Which font for headings?", "We chose Charter."),
        ("Deploys take forever", "Caching layers halved that."),
        ("Rename the module", "Done."),
    ];
    const PARAPHRASE: &str = "billing amount miscalculated";
    /// Nothing listens there.
    const NO_NETWORK: &str = "http://127.0.0.1:9";
    const SOCKS: &str = "\u{5}";

    /// The cache of models, once it has the default one.
    static CACHE: LazyLock<String> = LazyLock::new(|| {
        let cache = text(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(".cache/huggingface"));
        let mut sandbox = Sandbox::new().with("HF_HOME", &cache);
        let for_network = |name: &str| {
            name.starts_with("HF_HUB_")
                || name.starts_with("SSL_CERT_")
                || name.to_lowercase().ends_with("_proxy")
        };
        sandbox.env.extend(
            std::env::vars().filter(|(name, _)| for_network(name) && name != "HF_HUB_CACHE"),
        );
        sandbox.ok(&["embed"]);
        cache
    });

    fn with_history() -> Sandbox {
        let sandbox = Sandbox::new().with("HF_HOME", &CACHE).with("HF_ENDPOINT", NO_NETWORK);
        for (prompt, reply) in EXCHANGES {
            sandbox.prompt("s", prompt);
            sandbox.reply("s", reply);
            sandbox.wait(86_400_000);
        }
        sandbox
    }

    /// A folder of links to the default model's files.
    fn model_in(sandbox: &Sandbox) -> PathBuf {
        let snapshots = Path::new(&*CACHE)
            .join("hub/models--sentence-transformers--all-MiniLM-L6-v2/snapshots");
        let original = fs::read_dir(snapshots).unwrap().next().unwrap().unwrap().path();
        fs::create_dir_all(sandbox.path("model")).unwrap();
        for file in fs::read_dir(original).unwrap().flatten() {
            std::os::unix::fs::symlink(file.path(), sandbox.path("model").join(file.file_name()))
                .unwrap();
        }
        sandbox.path("model")
    }

    #[test]
    #[ignore = "fetches a model"]
    fn a_paraphrase_is_found_in_all_three_fronts_until_it_is_forgotten_or_switched_off() {
        let sandbox = with_history();
        assert!(sandbox.list(&["search", PARAPHRASE]).is_empty());
        has(&sandbox.ok(&["embed"]), &["5 new exchanges"]);
        has(&sandbox.ok(&["embed"]), &["0 new exchanges"]);
        let hit = &sandbox.list(&["search", PARAPHRASE])[0];
        assert_eq!((&hit["snippet"], &hit["by_meaning"]), (&json!(EXCHANGES[0].0), &json!(true)));
        has(
            &Mcp::start(&sandbox, &[]).call("search", json!({ "query": PARAPHRASE })),
            &["by meaning", "Invoices"],
        );
        has(
            &Viewer::start(&sandbox).read("search?q=billing"),
            &["Words only", "Invoices", "found by meaning"],
        );
        assert!(
            sandbox.list(&["search", "--words", PARAPHRASE]).is_empty()
                && sandbox.list(&["search", "\"billing amount\""]).is_empty()
        );
        assert_eq!(sandbox.list(&["search", "font"])[0].get("by_meaning"), None);
        lacks(
            &sandbox.prompt("other", &format!("/klaus-hook:recall {PARAPHRASE}")).context(),
            &["Rounding"],
        );

        sandbox.prompt("s", "My puppy is ill");
        has(&sandbox.run(&["doctor"]).stdout, &["5 of 7 exchanges are embedded"]);
        assert_eq!(sandbox.list(&["search", "sick dog"])[0]["snippet"], "My puppy is ill");
        sandbox.ok(&["forget", "--exchange", &sandbox.id_of(EXCHANGES[0].0), "--yes"]);
        assert!(!sandbox.path(".klausbot/.local/vectors/2026-01-29").exists());
        has(&sandbox.run(&["doctor"]).stdout, &["6 of 6 exchanges"]);
        lacks(&sandbox.ok(&["search", PARAPHRASE]), &["Invoices"]);
        sandbox.ok(&["embed", "--off"]);
        assert!(
            sandbox.files(".klausbot/.local/vectors").is_empty()
                && sandbox.list(&["search", "sick dog"]).is_empty()
        );
    }

    #[test]
    #[ignore = "fetches a model"]
    fn a_model_that_changes_or_goes_leaves_search_by_words_and_says_so_once() {
        let sandbox = with_history();
        let model = model_in(&sandbox);
        sandbox.ok(&["embed", &text(&model)]);
        // What a killed run leaves.
        fs::write(sandbox.path(".klausbot/.local/vectors/2026-01-30"), "torn").unwrap();
        has(&sandbox.ok(&["embed"]), &["1 new exchange"]);

        let weights = model.join("model.safetensors");
        fs::remove_file(&weights).unwrap();
        for damage in [None, Some("cut off")] {
            damage.map(|bytes| fs::write(&weights, bytes)).transpose().unwrap();
            let search = sandbox.run(&["search", "font"]).ok();
            assert_eq!(
                (
                    search.stdout.matches("Which").count(),
                    search.stderr.matches("words alone").count()
                ),
                (1, 1)
            );
            sandbox.run(&["embed"]).refused("cannot use model.safetensors");
            has(&sandbox.run(&["doctor"]).stdout, &["FAULT", "missing or has changed"]);
        }
        has(
            &sandbox.ok(&["embed", "sentence-transformers/all-MiniLM-L6-v2"]),
            &["0 new exchanges"],
        );
    }

    #[test]
    #[ignore = "fetches a model"]
    fn a_full_disk_or_a_kill_leaves_search_working_and_the_next_run_goes_on() {
        let sandbox = with_history();
        let entry = |number| format!("## 10:00:00\n\n**User:**\nnote {number}\n\n---\n\n");
        sandbox.write(
            ".klausbot/conversations/2026-01-01.md",
            (0..600).map(entry).collect::<String>(),
        );
        let finds_by_words = || has(&sandbox.ok(&["search", "font"]), &["Charter"]);
        finds_by_words();

        let mut embed = sandbox.command(&["embed"]);
        limit_file_size(&mut embed, 10_000);
        finish(start(&mut embed, "")).refused("cannot save the vectors");
        finds_by_words();

        let vectors = sandbox.path(".klausbot/.local/vectors/2026-01-01");
        let mut embed = start(&mut sandbox.command(&["embed"]), "");
        while vectors.metadata().unwrap().len() < 90_000 {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        embed.kill().and_then(|()| embed.wait()).unwrap();
        finds_by_words();
        let rest = sandbox.ok(&["embed"]);
        let left: usize = rest.split(' ').find_map(|word| word.parse().ok()).unwrap();
        assert!((1..400).contains(&left), "{rest}");
        has(&sandbox.run(&["doctor"]).stdout, &["605 of 605 exchanges"]);
    }

    #[test]
    #[ignore = "fetches a model"]
    fn a_model_that_cannot_be_had_or_used_changes_nothing() {
        let mut sandbox = with_history();
        sandbox.ok(&["embed"]);
        let before = sandbox.files(".klausbot");
        sandbox.run(&["embed", "someone/else"]).refused("check the network");
        sandbox.run(&["embed", "../no such"]).refused("neither a folder nor a name");
        sandbox.write("gpt/config.json", r#"{"model_type":"gpt2"}"#);
        sandbox.run(&["embed", "~/gpt"]).refused("no sentence encoder");
        sandbox.write("gpt/modules.json", "[]");
        sandbox.run(&["embed", "~/gpt"]).refused("its architecture is gpt2");

        let hub = serve(|request| {
            let is_known = request.contains("/cut/off/");
            let status = if is_known { "206 Partial Content" } else { "404 Not Found" };
            format!(
                "HTTP/1.1 {status}\r\nconnection: close\r\netag: e\r\nx-repo-commit: c\r\ncontent-range: bytes 0-0/900\r\ncontent-length: 900\r\n\r\n{{"
            )
            .into_bytes()
        });
        sandbox.set("HF_ENDPOINT", &format!("http://{hub}"));
        sandbox.set("HF_HUB_CACHE", &text(&sandbox.path("cache")));
        sandbox.run(&["embed", "no/such"]).refused("no such model");
        sandbox.run(&["embed", "cut/off"]).refused("run this again");
        sandbox.set("HF_HUB_CACHE", &text(&sandbox.write("a file", "")));
        sandbox.run(&["embed", "cut/off"]).refused("cannot write the Hugging Face cache");
        assert!(sandbox.files(".klausbot") == before);
        assert_eq!(sandbox.list(&["search", PARAPHRASE])[0]["by_meaning"], true);
    }

    /// A server on loopback that answers each request with what `answer` makes of it.
    fn serve(answer: impl Fn(&str) -> Vec<u8> + Send + 'static) -> String {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                // A request can come in pieces. Of one in SOCKS, the first byte tells enough.
                let (mut request, mut byte) = (String::new(), [0]);
                while !request.ends_with("\r\n\r\n")
                    && request != SOCKS
                    && stream.read_exact(&mut byte).is_ok()
                {
                    request.push(byte[0].into());
                }
                let _ = stream.write_all(&answer(&request));
            }
        });
        address
    }

    #[test]
    #[ignore = "fetches a model"]
    fn a_mirror_under_a_path_that_redirects_fills_a_cache_that_can_be_moved_and_used_offline() {
        let mut sandbox = with_history();
        let model = model_in(&sandbox);
        let mirror = serve(move |request| {
            let path = request.split(' ').nth(1).unwrap();
            let answer = |status, more: String| {
                format!("HTTP/1.1 {status}\r\nconnection: close\r\n{more}\r\n").into_bytes()
            };
            if let Some(rest) = path.strip_prefix("/hub/old/name/") {
                return answer("307 Moved", format!("location: /hub/new/name/{rest}\r\n"));
            }
            let name = path.strip_prefix("/hub/new/name/resolve/main/").unwrap_or("none");
            let Some(bytes) =
                fs::read(model.join(name)).ok().filter(|_| request.contains("Bearer t0ken"))
            else {
                return answer("404 Not Found", String::new());
            };
            let headers =
                format!("etag: e{0}\r\nx-repo-commit: c\r\ncontent-length: {0}\r\n", bytes.len());
            [answer("200 OK", headers), if request.starts_with("GET") { bytes } else { vec![] }]
                .concat()
        });
        sandbox.set("HF_ENDPOINT", &format!("http://{mirror}/hub/"));
        sandbox.set("HF_HUB_CACHE", &text(&sandbox.path("cache")));
        sandbox.set("HF_HUB_OFFLINE", "1");
        sandbox.run(&["embed", "old/name"]).refused("HF_HUB_OFFLINE");
        sandbox.set("HF_HUB_OFFLINE", "0");
        sandbox.run(&["embed", "old/name"]).refused("HF_TOKEN");
        sandbox.set("HF_TOKEN", "t0ken");
        has(&sandbox.ok(&["embed", "old/name"]), &["5 new exchanges"]);

        fs::rename(sandbox.path("cache"), sandbox.path("moved")).unwrap();
        sandbox.set("HF_HUB_CACHE", &text(&sandbox.path("moved")));
        sandbox.set("HF_HUB_OFFLINE", "1");
        has(&sandbox.ok(&["embed"]), &["0 new exchanges"]);
        sandbox.delete_state();
        assert_eq!(sandbox.list(&["search", PARAPHRASE])[0]["by_meaning"], true);
    }

    #[test]
    fn the_proxy_of_the_scheme_comes_before_that_for_all_which_may_be_socks() {
        let (sender, requests) = std::sync::mpsc::channel();
        let [http, socks] = [sender.clone(), sender].map(|sender| {
            serve(move |request| sender.send(request.to_owned()).map(|()| vec![]).unwrap())
        });
        let mut sandbox = Sandbox::new().with("all_proxy", &format!("socks5h://{socks}"));
        let assert_begins = |sandbox: &Sandbox, opening: &str| {
            sandbox.run(&["embed"]).refused("check the network");
            let all = Vec::from_iter(requests.try_iter());
            assert!(!all.is_empty() && all.iter().all(|it| it.starts_with(opening)), "{all:?}");
        };
        assert_begins(&sandbox, SOCKS);
        sandbox.set("https_proxy", &format!("http://{http}"));
        assert_begins(&sandbox, "CONNECT huggingface.co:443");
    }

    #[test]
    fn a_server_that_falls_silent_is_given_up() {
        for silent_at in ["HEAD", "GET"] {
            let hub = serve(move |request| {
                while request.starts_with(silent_at) {
                    std::thread::park();
                }
                b"HTTP/1.1 200 OK\r\nconnection: close\r\netag: e\r\nx-repo-commit: c\r\n\r\n"
                    .to_vec()
            });
            let sandbox = Sandbox::new()
                .with("HF_ENDPOINT", &format!("http://{hub}"))
                .with("HF_HUB_ETAG_TIMEOUT", "1")
                .with("HF_HUB_DOWNLOAD_TIMEOUT", "1");
            sandbox.run(&["embed"]).refused("timeout");
        }
    }

    #[test]
    fn an_empty_endpoint_counts_as_unset() {
        let (sender, requests) = std::sync::mpsc::channel();
        let proxy = serve(move |request| sender.send(request.to_owned()).map(|()| vec![]).unwrap());
        let sandbox =
            Sandbox::new().with("HF_ENDPOINT", "").with("HTTPS_PROXY", &format!("http://{proxy}"));
        sandbox.run(&["embed"]).refused("check the network");
        has(&requests.try_recv().unwrap(), &["CONNECT huggingface.co:443"]);
    }
}
