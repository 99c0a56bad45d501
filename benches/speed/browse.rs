//! How long `browse` takes to redraw after a key, in a terminal of 80 by 24.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::Instant;

use crate::report::{Table, verdict};
use crate::site::{Host, Scale};
use crate::{Options, process};

const TARGET_MS: f64 = 50.0;
/// A drawing has ended once the terminal has been silent for this long.
const SILENCE_MS: i32 = 30;
const PATIENCE_MS: i32 = 60_000;
/// What is done, and its keys. They are pressed one at a time, in this order.
const STEPS: [(&str, &str); 4] = [
    ("Typing two common words", "cache schema"),
    ("Moving through the list", "\rjjjjjjkk"),
    ("Pinning and undoing", "pupu"),
    ("Typing a rare word", "/\x15t100002"),
];

pub fn run(options: &Options) {
    let mut table = Table::new(
        "`browse`",
        &["Keys", "Scale", "Slowest redraw, ms", "Target, ms", ""],
    );
    for site in options.sites(Host::Claude, &[Scale::Medium]) {
        site.reset();
        let (mut terminal, inner) = open_terminal();
        let stream = || inner.try_clone().unwrap();
        let mut program = site.program(process::binary());
        let mut child = program
            .arg("browse")
            // It is the person's command, and refused in an agent's shell.
            .env_remove("CLAUDE_CODE_SESSION_ID")
            .env_remove("CLAUDE_PROJECT_DIR")
            .stdin(stream())
            .stdout(stream())
            .stderr(stream())
            .spawn()
            .unwrap();
        let mut seen = Vec::new();
        while !String::from_utf8_lossy(&seen).contains("quit") {
            wait_for_drawing(&mut terminal, &mut seen);
        }
        for (name, keys) in STEPS {
            let mut slowest: f64 = 0.0;
            for key in keys.bytes() {
                let pressed = Instant::now();
                terminal.write_all(&[key]).unwrap();
                let drawn = wait_for_drawing(&mut terminal, &mut seen);
                slowest = slowest.max((drawn - pressed).as_secs_f64() * 1000.0);
            }
            table.row(&[
                name,
                &site.scale.title(),
                &format!("{slowest:.1}"),
                "50",
                verdict(slowest <= TARGET_MS),
            ]);
        }
        assert!(String::from_utf8_lossy(&seen).contains("Pinned"));
        terminal.write_all(b"\x03").unwrap();
        assert!(child.wait().unwrap().success());
    }
}

/// The outer and the inner end of a pseudo-terminal.
fn open_terminal() -> (File, File) {
    let size = libc::winsize {
        ws_row: 24,
        ws_col: 80,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let (mut outer, mut inner) = (0, 0);
    // SAFETY: the pointers are valid or null, and on success both descriptors are ours alone.
    unsafe {
        assert_eq!(
            libc::openpty(
                &mut outer,
                &mut inner,
                std::ptr::null_mut(),
                std::ptr::null(),
                &size
            ),
            0
        );
        (File::from_raw_fd(outer), File::from_raw_fd(inner))
    }
}

/// Returns when the drawing's last bytes came.
fn wait_for_drawing(terminal: &mut File, seen: &mut Vec<u8>) -> Instant {
    let mut last = None;
    let mut wanted = libc::pollfd {
        fd: terminal.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: it is given one valid entry.
    while unsafe {
        libc::poll(
            &mut wanted,
            1,
            if last.is_some() {
                SILENCE_MS
            } else {
                PATIENCE_MS
            },
        )
    } > 0
    {
        let mut bytes = [0; 8192];
        let length = terminal.read(&mut bytes).unwrap();
        last = Some(Instant::now());
        seen.extend(&bytes[..length]);
    }
    last.expect("nothing was drawn")
}
