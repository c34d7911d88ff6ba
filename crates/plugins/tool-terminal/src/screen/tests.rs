use std::time::Duration;

use super::*;

fn feed(screen: &mut Screen, output: &[u8]) -> Vec<Request> {
    let (mut requests, later) = (Vec::new(), Instant::now() + Duration::from_secs(3600));
    assert_eq!(screen.feed(output, later, |request| requests.push(request)), output.len());
    requests
}

fn showing(output: &str) -> Screen {
    let mut screen = Screen::new();
    feed(&mut screen, output.as_bytes());
    screen
}

const CASES: [(&str, &str); 9] = [
    ("\x1b(0lqk\x1b(B", "┌─┐"),
    ("A\x1b[sBBB\x1b[uX", "AXBB"),
    ("ac\x08\x1b[4hb\x1b[4l", "abc"),
    ("-\x1b[4b", "-----"),
    ("a\x1b[?47hb\x1b[?47l", "a"),
    ("e\u{301}tude\x1b[2GT", "e\u{301}Tude"),
    ("ที่นี่x\x1b[3Gy", "ที่นี่y"),
    ("か\u{3099}x\x1b[3Gy", "か\u{3099}y"),
    ("ac\x08\x1b[4he\u{301}", "ae\u{301}c"),
];

#[test]
fn it_shows_what_xterm_does_however_the_output_is_split() {
    for (output, expected) in CASES {
        assert_eq!(showing(output).text(), expected);
        let mut screen = Screen::new();
        for byte in output.bytes() {
            feed(&mut screen, &[byte]);
        }
        assert_eq!(screen.text(), expected);
    }
}

#[test]
fn a_query_is_answered_for_its_own_place_in_the_output() {
    let requests = feed(&mut Screen::new(), b"ab\x1b[6ncd\x1b[8;10;0t\x1b[18t");
    let answer = |text: &str| Request::Answer(text.into());
    let resize = Request::Resize(Size { rows: 10, columns: 160 });
    assert_eq!(requests, [answer("\x1b[1;3R"), resize, answer("\x1b[8;10;160t")]);
}

#[test]
fn feeding_stops_at_the_deadline_but_always_gets_on() {
    let resets = b"\x1bc".repeat(1000);
    assert_eq!(Screen::new().feed(&resets, Instant::now(), drop), 2);
}

#[test]
fn no_output_makes_it_grow_without_end() {
    let mut screen = showing("\x1b[8;65535;65535t");
    assert_eq!(screen.size(), Size::MAX);
    screen.resize(Size::new(2, 10));
    feed(&mut screen, format!("e{}", "\u{301}".repeat(1000)).as_bytes());
    assert!(screen.text().len() <= 32);
    feed(&mut screen, &b"\x1b[?1049h\x1b[?1049l".repeat(500));
    assert!(screen.drawings().count() <= MAX_DRAWINGS + 1);
}

#[test]
fn a_picture_that_is_too_large_keeps_the_cursors_rows_and_says_so() {
    let rows = Vec::from_iter((1..=30).map(|n| format!("{n:0>99}")));
    let picture = showing(&rows.join("\r\n")).picture(400);
    let note = "[cursor: row 30, column 100; only rows 28 to 30 fit here]";
    assert_eq!(picture, format!("{}\n{note}", rows[27..].join("\n")));
}

#[test]
fn frames_bring_another_terminal_to_the_same_screen() {
    let (mut screen, mut theirs, mut painter) = (Screen::new(), showing("old"), Painter::default());
    let styled = "\r\n\x1b[1;31mred\x1b[0;48;2;1;2;3m 日本\x1b[m\x1b[6n\x1b]52;c;eA==\x07";
    for output in CASES.map(|(output, _)| output).into_iter().chain([styled, "\x1b[2J"]) {
        feed(&mut screen, output.as_bytes());
        let frame = painter.frame(&screen);
        assert!(!frame.contains("]52"));
        assert_eq!(feed(&mut theirs, frame.as_bytes()), []);
        assert_eq!(theirs.picture(usize::MAX), screen.picture(usize::MAX));
        assert_eq!(Painter::default().frame(&theirs), Painter::default().frame(&screen));
        assert_eq!(painter.frame(&screen), "");
    }
}

/// Each `.raw` is a program's output on a terminal of the default size, and each `.txt` is what tmux
/// showed for it, with box characters where `capture-pane` prints their letters.
#[test]
fn real_programs_look_as_they_do_in_tmux() {
    let dir = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src/screen/recordings");
    for program in ["curses", "nano", "ninja", "rich", "tqdm", "vim", "whiptail"] {
        let read = |ending| std::fs::read(dir.join(program).with_extension(ending)).unwrap();
        let mut screen = Screen::new();
        feed(&mut screen, &read("raw"));
        assert_eq!(screen.text(), String::from_utf8(read("txt")).unwrap().trim_end(), "{program}");
    }
}

#[test]
fn no_output_breaks_it_or_reaches_a_persons_terminal() {
    let samples = CASES.map(|(output, _)| format!("\x1b[8;4;7t{output}\r\n日本語{output}"));
    let words = [
        "\x1b[",
        "\x1b]",
        "\x1bc",
        "\x1b#8",
        "\x1bM",
        "\x1b7",
        "\x1b8",
        "\x1b[6n",
        "\u{9b}",
        "\u{301}",
        "界",
        "\x1b[?1049h",
        "\x1b[?1049l",
        "\x1b[?6h",
        "\x1b[?7l",
        "\x1b[2;3r",
        "\x1b[8;1;1t",
        "\x1b[8;9;2t",
        "\x1b[99b",
        "\x1b[9@",
        "\x1b[9P",
        "\x1b[L",
        "\x1b[M",
        "\t",
        "\x08",
    ];
    jobs_fuzz::fuzz(300, &samples, &words, |output| {
        let mut screen = Screen::new();
        feed(&mut screen, output);
        assert!(screen.picture(200).len() <= 200);
        assert!(!screen.before_cursor().contains(char::is_control));
        assert!(!screen.text().contains(|c: char| c.is_control() && c != '\n'));
        let frame = Painter::default().frame(&screen);
        assert_eq!(Requests::default().scan(frame.as_bytes(), (1, 1), Size::DEFAULT), []);
    });
}
