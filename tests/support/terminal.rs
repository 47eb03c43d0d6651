//! Runs a program on a pseudo-terminal, and shows what a person would see.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::Sandbox;

const STILL_FOR: Duration = Duration::from_millis(800);
const ROWS: u16 = 60;
const COLUMNS: u16 = 160;

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    _master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    reader: Option<std::thread::JoinHandle<()>>,
}

/// Waits for something that another process will do. The limit only ends a test that has already
/// failed.
#[track_caller]
pub fn eventually(happened: impl FnMut() -> bool, describe: impl FnOnce() -> String) {
    assert!(within(Duration::from_secs(60), happened), "{}", describe());
}

/// Waits for something that may never happen, and says whether it did.
pub fn within(limit: Duration, mut happened: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !happened() {
        if started.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    true
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, program: &Path, arguments: &[&str]) -> Self {
        let pair = portable_pty::native_pty_system()
            .openpty(PtySize { rows: ROWS, cols: COLUMNS, ..PtySize::default() })
            .unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(arguments);
        command.cwd(&sandbox.folder);
        command.env_clear();
        command.env("TERM", "xterm-256color");
        sandbox.command(&[]).get_envs().for_each(|(name, value)| command.env(name, value.unwrap()));
        let child = pair.slave.spawn_command(command).unwrap();

        let output = Arc::new(Mutex::new((
            vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0),
            Vec::new(),
        )));
        let (mut screen, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                let (parser, raw) = &mut *shared.lock().unwrap();
                parser.process(&buffer[..length]);
                raw.extend(&buffer[..length]);
            }
        });
        Self {
            child,
            keyboard: pair.master.take_writer().unwrap(),
            _master: pair.master,
            output,
            reader: Some(reader),
        }
    }

    pub fn screen(&self) -> String {
        self.output.lock().unwrap().0.screen().contents()
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).and_then(|()| self.keyboard.flush()).unwrap();
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        eventually(
            || self.screen().contains(text),
            || format!("{text:?} never showed:\n{}", self.screen()),
        );
    }

    /// Waits until the program has finished drawing, which is the only sign that a client gives of
    /// being ready for keys. One that animates all the time is not waited for.
    pub fn wait_until_still(&self) {
        let mut last = (self.screen(), Instant::now());
        within(Duration::from_secs(10), || {
            let screen = self.screen();
            if screen != last.0 {
                last = (screen, Instant::now());
            }
            last.1.elapsed() > STILL_FOR
        });
    }

    /// Waits for the program to succeed, and returns all that it printed, with its escape
    /// sequences.
    #[track_caller]
    pub fn finish(mut self) -> String {
        eventually(
            || self.child.try_wait().unwrap().is_some(),
            || "the program never ended".into(),
        );
        assert!(self.child.wait().unwrap().success(), "{}", self.screen());
        self.reader.take().unwrap().join().unwrap();
        String::from_utf8_lossy(&self.output.lock().unwrap().1).into_owned()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
