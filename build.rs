//! Links the release binary for a quick start on glibc Linux, in two ways that a package cannot ask
//! of `cargo install` by flags. Where a trial shows that they do not work, or `KLAUS_DYNAMIC_LINK`
//! is set, the binary is linked as usual.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const LIBRARIES: [&str; 7] = ["c", "m", "gcc_s", "pthread", "dl", "rt", "util"];
const ARCHIVES: &str = "GROUP(-l:libc.a -l:libm.a -l:libgcc.a -l:libgcc_eh.a)";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=KLAUS_DYNAMIC_LINK");
    let variable = |name| env::var(name).unwrap_or_default();
    // CI builds without debug information, so that it tests a binary that is linked as people's are.
    let is_wanted = (variable("PROFILE") == "release" || variable("DEBUG") == "false")
        && variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        && variable("KLAUS_DYNAMIC_LINK").is_empty();
    if is_wanted {
        let (out, mut arguments) = (variable("OUT_DIR"), Vec::new());
        for more in [static_linking(&out), hook_functions_together(&out)].into_iter().flatten() {
            if works(Path::new(&out), &[&arguments[..], &more].concat()).is_some() {
                arguments.extend(more);
            }
        }
        arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    }
}

/// Loading shared libraries would add a fifth to a hook call. So each library that rustc names is
/// shadowed by a linker script that points at the static archives.
fn static_linking(out: &str) -> Option<Vec<String>> {
    for library in LIBRARIES {
        fs::write(format!("{out}/lib{library}.so"), ARCHIVES).ok()?;
    }
    Some(vec![format!("-L{out}"), "-static".into(), "-no-pie".into()])
}

/// A hook runs a tenth of the binary's code, and pays for each stretch of the file that it touches.
/// A name on the list that no longer exists does no harm.
fn hook_functions_together(out: &str) -> Option<Vec<String>> {
    let names = include_str!("src/platform/hook-functions.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let sections: String =
        names.map(|name| format!("*(.text.{name}* .text.unlikely.{name}*)\n")).collect();
    let script = format!("{out}/order.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hook : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )
    .ok()?;
    Some(vec![format!("-T{script}")])
}

/// Builds and runs an empty program in the same way.
fn works(out: &Path, arguments: &[String]) -> Option<()> {
    let (source, program) = (out.join("probe.rs"), out.join("probe"));
    fs::write(&source, "fn main() { std::thread::spawn(|| ()).join().unwrap() }").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.args(
        env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split('\x1f').filter(|flag| !flag.is_empty()),
    );
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds =
        |command: &mut Command| command.output().is_ok_and(|output| output.status.success());
    (succeeds(rustc.arg(&source).arg("-o").arg(&program)) && succeeds(&mut Command::new(&program)))
        .then_some(())
}
