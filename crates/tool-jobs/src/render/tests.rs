use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[track_caller]
fn check(cases: &[(&[u8], &str)]) {
    for (raw, text) in cases {
        assert_eq!(Renderer::render(raw), *text, "{}", raw.escape_ascii());
    }
}

fn on_screen(rows: u16, columns: u16, raw: &str) -> String {
    let mut renderer = Renderer::for_screen(ScreenSize { rows, columns });
    renderer.feed(raw.as_bytes());
    renderer.into_text()
}

fn frames(raw: &[u8]) -> String {
    let mut frames = Frames::new(0);
    frames.feed(raw);
    frames.finish();
    frames.text().to_owned()
}

#[test]
fn sequences_go_and_bytes_that_are_not_text_are_spelt() {
    check(&[
        (b"a\r\nb\r\r\nc", "a\nb\nc"),
        (b"\x1b]8;;file:///x\x1b\\link\x1b]8;;\x07 \x1b(B\x1b[38;5;1mred\x1b7\x0f\x07", "link red"),
        (b"\x1b[01m\x1b[Ka.c:\x1b[m\x1b[K error", "a.c: error"),
        (b"a\tb\x00\x01\x7f\xc2\x9bc \xc2\xa9", "a\tb\\x00\\x01\\x7f\\xc2\\x9bc ©"),
        (b"\xd6\xd0\xce\xc4 \xff\xe6\x97", r"\xd6\xd0\xce\xc4 \xff\xe6\x97"),
        (b"\x1b]0;never closed\nerror: real\n", "\\x1b]0;never closed\nerror: real\n"),
        (b"\x1b[12\nreal\x1b", "\\x1b[12\nreal\\x1b"),
    ]);
}

#[test]
fn a_redrawn_line_keeps_its_last_frame() {
    check(&[
        (b"\r 1%\r 2%\r100%\n", "100%\n"),
        (b"1%\r2%\r", "2%"),
        (b"11\r10\r9\r8\n", "8\n"),
        (b"10 left\r 9 left\r 8 left\n", " 8 left\n"),
        (b"copying long.txt\rcopying a.txt   \rdone            \n", "done            \n"),
        (b"Counting: 3\rCounting: 3, done.\n", "Counting: 3, done.\n"),
        (b"Building [=>  ]\r\x1b[K   Compiling x\n", "   Compiling x\n"),
        (b"a long wait\rdone\x1b[K\n", "done\n"),
        (b"a long wait\r           \rdone\n", "done\n"),
        (b"|\x1b[1G\x1b[0K/\x1b[1Gdone", "done"),
        (b"at \x1b710%\x1b8\x1b[K20%\n", "at 20%\n"),
    ]);
}

#[test]
fn a_carriage_return_that_is_no_redraw_loses_no_text() {
    for line in [
        "30\r north",
        "30\r 10",
        "10%\r20%",
        "1\r\t2\r\t3\r\t4",
        "1\r 2\r 3\r 4",
        "north,30\rsouth,40\reast,50",
        "1,2\r3,4\r5,6",
        "INFO started\rINFO failed\rINFO stopped",
    ] {
        for end in ["\n", "\r\n"] {
            let text = Renderer::render((line.to_owned() + end).as_bytes());
            assert_eq!(text, line.replace('\r', r"\x0d") + "\n");
        }
    }
    let records = String::from_iter((0..5000).map(|n| format!("row,{n}\r"))) + "end";
    assert_eq!(Renderer::render(records.as_bytes()), records.replace('\r', r"\x0d"));
}

#[test]
fn a_frame_stays_while_a_terminal_would_show_its_end() {
    check(&[
        (b"\r50% error: disk\r51%\r52%\n", "50% error: disk\\x0d52%\n"),
        (b"\rget long.txt\rget a.c\rget longer.txt\n", "get longer.txt\n"),
    ]);
}

#[test]
fn text_that_a_tab_passes_over_stays() {
    check(&[
        (b"north\r\tsouth\x1b[K\n", "north\\x0d\tsouth\n"),
        (b"north\r\t\r\tsouth\n", "north\\x0d\tsouth\n"),
    ]);
}

#[test]
fn edits_within_a_line_collapse() {
    check(&[
        (b"wait |\x08/\x08-\x08done\n", "wait done\n"),
        (b"N\x08NA\x08A_\x08x\n", "NAx\n"),
        (b"$ lss\x08\x1b[K -l\n", "$ ls -l\n"),
        (b"$ cat\x08\x08\x1b[1P\x1b[2@ar\n", "$ cart\n"),
        ("> 日本\x08\x08語\n".as_bytes(), "> 日語\n"),
        (b"name\x1b[9Gok\x1b[2C!\n", "name    ok  !\n"),
        (b"\x08\x08a\n", "a\n"),
    ]);
}

#[test]
fn rows_that_are_drawn_again_collapse() {
    check(&[
        (b"log\n\rout 1\n\rin 1\x1b[A\rout 2\n\rin 2\x1b[A\n\n", "log\nout 2\nin 2\n"),
        (b"a 1\nb 1\r\x1b[2K\x1b[1A\x1b[2Klog\na 2\nb 2\n", "log\na 2\nb 2\n"),
        (b"long one\nb\n\x1b[2A\x1b[2K\x1b[B\x1b[2K\x1b[B\x1b[2Ax\ny\n", "x\ny\n"),
        (b"a: waiting\nb: waiting\n\x1b[2A\x1b[2K\ra: done\r\x1b[2B", "a: done\nb: waiting\n"),
        (b"one\ntwo\n\x1b[2F\x1b[J1\n2\n3\n", "1\n2\n3\n"),
    ]);
}

#[test]
fn lines_that_are_only_erased_stay() {
    check(&[
        (b"last frame\r          \r\nnext", "last frame\nnext"),
        (b"error\r\x1b[K\n", "error\n"),
        (b"one\ntwo\n\x1b[2A\x1b[J", "one\ntwo"),
        (b"one\ntwo\n\x1b[A\x1b[2K\x1b[A\x1b[2Knew\n", "new\ntwo"),
        (b"error\n\x1b[2J\x1b[3J\x1b[Hagain\x1b[5;1Hthere", "error\nagain\nthere"),
        (b"error\n\x1bc\x1b[Aagain\n", "error\nagain\n"),
    ]);
}

#[test]
fn a_cursor_reaches_no_further_than_one_screen_or_the_text_at_hand() {
    // A terminal may have stopped the cursor at its edge, so the way back leads nobody knows where.
    check(&[(b"error\x1b[A\r\nnext", "error\nnext")]);
    check(&[(b"error\n\x1b[2Aa 1\nb 1\n\x1b[2Aa 2\nb 2\n", "error\na 2\nb 2\n")]);
    assert_eq!(on_screen(3, 80, "a\nb\nc\n\x1b[2AB\n"), "a\nB\nc");
    assert_eq!(on_screen(3, 80, "a\nb\nc\n\x1b[2A\x1b[AA\n"), "a\nb\nc\nA\n");

    let mut renderer = Renderer::default();
    renderer.feed(b"out 1\nin 1");
    assert_eq!(renderer.take_lines(), "out 1\n");
    renderer.feed(b"\x1b[A\rout 2\n");
    assert_eq!(renderer.text(), "in 1\nout 2\n");
}

#[test]
fn a_row_is_not_taken_while_it_is_being_drawn() {
    let mut renderer = Renderer::default();
    renderer.feed(b"log\na\nb\n\x1b[2Aerr");
    assert_eq!(renderer.take_lines(), "log\n");
    renderer.feed(b"or\n");
    assert_eq!(renderer.take_lines(), "error\n");
}

#[test]
fn rows_that_only_made_room_are_not_shown() {
    check(&[
        (b"> \n\n \n\x1b[3A\x1b[2Cx\n", "> x\n"),
        (b"old\n\n\n\n\x1b[1;1H\x1b[0Jready\n", "old\nready\n"),
    ]);
}

#[test]
fn a_line_that_wraps_counts_as_the_rows_it_takes() {
    assert_eq!(on_screen(9, 4, "log\n123456\n\x1b[2A\x1b[Jnew\n"), "log\nnew\n");
    assert_eq!(on_screen(9, 4, "log\n1234\n\x1b[A\x1b[Jnew\n"), "log\nnew\n");
    assert_eq!(on_screen(9, 4, "$ ec \rho a \rbc\r\n"), "$ echo abc\n");
}

#[test]
fn a_line_too_long_to_draw_on_stays_and_what_follows_still_collapses() {
    let long = "x".repeat(5000);
    let text = Renderer::render(format!("{long}\r1%\r2%\r3%\n").as_bytes());
    assert_eq!(text, format!("{long}\\x0d3%\n"));
}

#[test]
fn endless_blanks_after_a_return_can_be_taken() {
    let mut renderer = Renderer::default();
    renderer.feed(b"a\r");
    renderer.feed(&[b' '; 100_000]);
    assert!(renderer.take_text().len() > 90_000);
}

#[test]
fn searches_get_every_frame() {
    assert_eq!(frames(b"\r1%\r\x1b[K2%\r\nb\n\x1b[Ac\n"), "1%\n2%\nb\nc\n");
    assert_eq!(frames(b"at 10\x08\x0820\x1b[2Cs"), "at 10\nat 20  s");
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\x1b|\x1b[|]|P|\\|\x07|\r|\r|\n|\r\n| |1|;|%|ab|\t|m|G|\x08|\u{9b}|©|日|\x1b[A|\x1b[2A|\
                  \x1b[B|\x1b[K|\x1b[1K|\x1b[2K|\x1b[J|\x1b[3C|\x1b[H|\x1b7|\x1b8|\x1b[@|\x1b[P|\x1b[X";
    let piece = prop::sample::select(Vec::from_iter(pieces.split('|').map(Vec::from)));
    let piece = prop_oneof![8 => piece, 1 => any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

/// Mostly text and colours, and long enough to be bleached.
fn coloured() -> impl Strategy<Value = Vec<u8>> {
    let pieces = "\x1b[m|\x1b[0m|\x1b[1;31m|\x1b[38:2::1:2:3m|\x1b[K|\r\n|\n|m|K|[|12;|日本|µ|word |\
                  a line that is longer than a block, and has no sequence at all in it, anywhere";
    let piece = prop::sample::select(Vec::from_iter(pieces.split('|').map(Vec::from)));
    let stray = noise().prop_map(|mut raw| {
        raw.truncate(4);
        String::from_utf8_lossy(&raw).into_owned().into_bytes()
    });
    let moves = ["\x08", "\x1b[3C", "\x1b[\u{b5}", "\u{85}"].map(Vec::from).to_vec();
    let piece = prop_oneof![60 => piece, 1 => stray, 1 => prop::sample::select(moves)];
    prop::collection::vec(piece, 0..120).prop_map(|pieces| pieces.concat())
}

fn renderers() -> impl Strategy<Value = Option<ScreenSize>> {
    prop::option::of((0..6_u16, 0..9_u16).prop_map(|(rows, columns)| ScreenSize { rows, columns }))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn any_split_gives_the_same_text(raw in noise(), step in 1..9_usize, size in renderers()) {
        let render = |step| {
            let mut renderer = size.map_or_else(Renderer::default, Renderer::for_screen);
            let mut frames = Frames::new(0);
            for piece in raw.chunks(step) {
                renderer.feed(piece);
                frames.feed(piece);
            }
            renderer.finish();
            frames.finish();
            (renderer.into_text(), frames.text().to_owned())
        };
        prop_assert_eq!(render(step), render(usize::MAX));
    }

    #[test]
    fn bleaching_changes_neither_text_nor_offsets(raw in coloured(), size in renderers()) {
        let render = |step| {
            let mut renderer = size.map_or_else(Renderer::default, Renderer::for_screen);
            let mut frames = Frames::new(7);
            for piece in raw.chunks(step) {
                renderer.feed(piece);
                frames.feed(piece);
            }
            let offsets = Vec::from_iter((1..=frames.text().len()).map(|index| frames.offset(index)));
            (renderer.into_text(), frames.text().to_owned(), offsets)
        };
        prop_assert_eq!(render(usize::MAX), render(7));
    }

    #[test]
    fn no_bytes_hide_a_later_line(raw in noise(), size in renderers()) {
        let raw = [&raw[..], b"\nerror: real\n"].concat();
        let mut renderer = size.map_or_else(Renderer::default, Renderer::for_screen);
        renderer.feed(&raw);
        let text = renderer.text();
        prop_assert!(text.contains("error: real"), "{text}");
        prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        prop_assert!(frames(&raw).ends_with("\nerror: real\n"));
    }
}
