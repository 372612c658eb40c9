use super::*;

fn flags(text: &str) -> Flags {
    Flags::parse(text).unwrap()
}

#[test]
fn the_rightmost_flag_wins_and_a_no_form_cancels_sub_options() {
    assert!(flags("-Mnovect -Mvect").is_on("-Mvect") && flags("-fast -Mnovect").is_off("-Mvect"));
    assert_eq!(flags("-Munroll=c:8,m -Munroll=c:2").number("-Munroll=c"), Some(2));
    assert_eq!(flags("-Munroll=c:8,m").number("-Munroll=m"), Some(4));
    assert_eq!(flags("-Munroll=c:8 -Mnounroll -Munroll=m").number("-Munroll=c"), None);
    assert!(!flags("-Ktrap=fp,none").is_on("-Ktrap=divz") && flags("-Ktrap=none,fp").is_on("-Ktrap=divz"));
    assert!(flags("-Minfo=all,noinline").is_off("-Minfo=inline"));
}

#[test]
fn levels_are_set_by_o_and_only_raised_by_others() {
    for (text, level) in [("", 2), ("-O4", 3), ("-O3 -fast", 3), ("-fast -O0", 0), ("-O1 -Mvect", 2), ("-O1 -Mdse", 1)]
    {
        assert_eq!(flags(text).level(), level, "{text}");
    }
}

#[test]
fn values_are_read_in_every_form() {
    for text in ["-tp k8", "-tp=k8"] {
        assert_eq!(flags(text).value("-tp"), Some("k8"));
    }
    assert_eq!(flags("-Minline=name:f,g,size:3").values("-Minline=name"), ["g", "f"]);
    assert_eq!(flags("-ta=tesla:cc80,cc90:fastmath -gpu=cc70").values("-ta=cc"), ["70", "90", "80"]);
    assert_eq!(flags("-ta=radeon,tahiti").value("-ta=radeon"), Some("tahiti"));
    assert!(flags("--no_exceptions -lacml -Mx,1,2 -V19.10 -stack=nocheck,1,2").is_off("--exceptions"));
}

#[test]
fn mistakes_are_refused_with_the_nearest_name() {
    for (text, advice) in [
        ("-Munrol", "`-Munroll`"),
        ("-mvect=sse", "`-Mvect`"),
        ("-Mvect=asoc", "`assoc`"),
        ("-ta=telsa:cc90", "`tesla`"),
        ("-Munroll=c:x", "whole number"),
        ("-Mvect=simd:64", "128"),
        ("-Munroll=c", "needs a value"),
        ("-tp", "needs a value"),
        ("-Mdse=all", "no sub-options"),
        ("-Mvect=", "no sub-option"),
    ] {
        let error = Flags::parse(text).unwrap_err().0;
        assert!(error.contains(advice), "{text}: {error}");
    }
}

#[test]
fn every_row_is_reached_by_its_own_spelling() {
    for (flag, options) in families() {
        assert!(help::for_flag(&flag.name()).is_ok());
        for row in [flag].into_iter().chain(options) {
            for (stem, on) in row.stems() {
                let value = match (row.parts().1, stem.as_str()) {
                    (_, "-gpu=") => "cc80",
                    (Takes::Value { .. }, _) => "1",
                    _ => "",
                };
                let text = if row.is_option() { format!("{}={stem}{value}", flag.name()) } else { stem + value };
                assert!(flags(&text).settings.iter().any(|it| it.row == row && it.on == on), "{text}");
            }
        }
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pieces: Vec<_> = families().flat_map(|(_, options)| options).map(Row::name).chain(names()).collect();
    pieces.extend(["=", ",", ":", " ", "é", "9"].repeat(40).into_iter().map(str::to_owned));
    for _ in 0..500 {
        let text: String = (0..6).map(|_| pieces[random.usize(..pieces.len())].as_str()).collect();
        assert!(Flags::parse(&format!("-ta={text}")).map_or_else(|error| !error.0.is_empty(), |it| it.level() < 4));
    }
}

/// `UPDATE_EXPECT=1 cargo test -p kernlens-compile reference` rewrites the page.
#[test]
fn the_reference_page_is_made_from_the_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/flags.md");
    let page = std::fs::read_to_string(path).unwrap();
    let introduction = page.split("\n## ").next().unwrap();
    expect_test::expect_file![path].assert_eq(&format!("{introduction}{}", help::reference()));
}
