//! What each release stored must open whole, and today's files must keep all its keys. `tests/stored/record.sh` makes
//! a release's folder.

use crate::harness::{Folder, KERNLENS, Run};
use crate::kernels;
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

fn release_folders() -> Vec<PathBuf> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").read_dir().unwrap();
    let is_version = |path: &PathBuf| path.file_name().unwrap().as_encoded_bytes()[0].is_ascii_digit();
    let found: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(is_version).collect();
    assert!(!found.is_empty());
    found
}

/// A copy of each release's folder.
fn releases() -> impl Iterator<Item = Folder> {
    release_folders().into_iter().map(|release| {
        let folder = Folder::new();
        folder.finish(folder.command("cp").arg("-r").arg(release.join(".")).arg(".").output()).expect(0, "");
        folder
    })
}

impl Folder {
    fn words(&self, program: &str, words: &str) -> Run {
        self.finish(self.command(program).args(words.split(' ')).output())
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

/// Whether `new` has every value of `old`, and perhaps more keys.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

/// The path to each value that is not null, with its type.
fn keys(value: &Value, path: &str) -> BTreeSet<String> {
    match value {
        // The keys of these are data.
        Value::Object(_) if path.ends_with(".mix") || path.ends_with(".sources") => [format!("{path}: object")].into(),
        Value::Object(members) => members.iter().flat_map(|(key, it)| keys(it, &format!("{path}.{key}"))).collect(),
        Value::Array(items) => items.iter().flat_map(|item| keys(item, &format!("{path}[]"))).collect(),
        Value::Null => BTreeSet::new(),
        Value::Bool(_) => [format!("{path}: bool")].into(),
        Value::Number(_) => [format!("{path}: number")].into(),
        Value::String(_) => [format!("{path}: string")].into(),
    }
}

#[track_caller]
fn assert_keys_kept(folder: &Folder, stored: &str) {
    let [old, new] = [stored, "report.json"].map(|name| keys(&folder.json(name), ""));
    assert_eq!(old.difference(&new).collect::<Vec<_>>(), [""; 0], "keys of {stored} are gone");
}

#[test]
fn reports_come_through_a_merge_unchanged() {
    for folder in releases() {
        for (name, status) in [("sim.json", 2), ("check.json", 1), ("run.json", 1)] {
            let mut stored = folder.json(name);
            stored.as_object_mut().unwrap().remove("profile");
            let merged = folder.words(KERNLENS, &format!("merge --report report.json {name}"));
            assert!(holds(&merged.expect(status, "").report, &stored), "{name} became {:#}", merged.report);
        }
    }
}

#[test]
fn shards_merge_into_the_whole_run() {
    for folder in releases() {
        let mut whole = folder.json("sim.json");
        for launch in whole["launches"].as_array_mut().unwrap() {
            launch.as_object_mut().unwrap().remove("seconds");
        }
        let merged = folder.words(KERNLENS, "merge --report report.json shard-2.json shard-1.json");
        assert!(holds(&merged.expect(2, "missing.sim").report, &whole), "{:#}", merged.report);
    }
}

#[test]
fn the_same_commands_write_the_same_keys() {
    for folder in releases() {
        folder.words("cc", "host.c -lOpenCL -o host").expect(0, "");
        for (stored, status, command) in [
            ("sim.json", 2, "sim --suppressions rules.txt shift.sim missing.sim sum.sim"),
            ("shard-2.json", 1, "sim --suppressions rules.txt --shard 2/2 shift.sim missing.sim sum.sim"),
            ("check.json", 1, "check kernels.cl"),
            ("profile.json", 0, "profile sum.sim"),
            ("run.json", 1, "run --profile ./host"),
        ] {
            folder.words(KERNLENS, &command.replacen(' ', " --report report.json ", 1)).expect(status, "");
            assert_keys_kept(&folder, stored);
        }
    }
}

#[test]
fn suppressions_match_what_they_matched() {
    for folder in releases() {
        let written = folder.words(KERNLENS, "sim --suppressions known.txt shift.sim sum.sim");
        assert_eq!(written.expect(0, "").stderr, "kernlens: no findings in 2 launches; 4 suppressed\n");
        let by_hand = folder.words(KERNLENS, "sim --suppressions rules.txt shift.sim");
        by_hand.expect(1, "unused suppression at rules.txt:3").expect(1, "2 findings in 1 launch; 2 suppressed");
    }
}

#[test]
fn profiles_keep_every_figure_and_serve_as_baselines() {
    for folder in releases() {
        for name in ["profile.json", "run.json"] {
            let profile = kernlens_profile::Profile::from_report(folder.read(name).as_bytes()).unwrap();
            assert!(holds(&serde_json::to_value(profile).unwrap(), &folder.json(name)["profile"]), "{name}");
        }
        folder.words(KERNLENS, "profile profile.json profile.json --budget sum:bank_conflicts=122").expect(1, "123");
        folder.write("sum.sim", folder.read("sum.sim").replace("> 3", "> 2"));
        let fewer = folder.words(KERNLENS, "profile sum.sim --baseline profile.json --max-growth 0");
        let row = fewer.expect(0, "").stdout.lines().find(|line| line.trim_start().starts_with("bank_conflicts"));
        assert_eq!(row.unwrap().split_whitespace().nth(1), Some("123"));
    }
}

#[test]
fn resource_and_mali_reports_serve_as_baselines() {
    for folder in releases() {
        folder.write("kernels.cl", folder.read("kernels.cl").replace("tile[32][32]", "tile[32][64]"));
        let targets = "-ta=radeon:gfx1100 -tp haswell --core Mali-G76";
        folder
            .words(KERNLENS, &format!("compile kernels.cl {targets} --baseline compile.json --report report.json"))
            .expect(1, "sum on gfx1100: local bytes 4096 -> 8192")
            .expect(1, "sum on haswell: local bytes 4096 -> 8192");
        assert_keys_kept(&folder, "compile.json");

        folder.write("tint.frag", folder.read("tint.frag").replace("* tint", "* tint * texture(image, at.yx)"));
        let words = "-c Mali-G78 tint.frag --baseline malioc.json --format json -o report.json".split(' ');
        folder.finish(folder.link("malioc").args(words).output()).expect(1, "texture cycles went from 0.25 to 0.5");
        assert_keys_kept(&folder, "malioc.json");
    }
}

#[test]
fn counts_guide_a_build_and_are_added_to() {
    for folder in releases() {
        let stored = folder.json("pgfi.out");
        kernlens_pgo::Profile::default().add_to(&folder.path("pgfi.out")).unwrap();
        assert!(holds(&folder.json("pgfi.out"), &stored));
        folder.words(KERNLENS, "sim -Mpfi sum.sim").expect(0, "");
        folder
            .words(KERNLENS, "compile kernels.cl -ta=tesla -Mpfo -Minfo --format none")
            .expect(0, "11, Profile: 3.0 trips on average")
            .expect(0, "13, Profile: branch taken 50.0% of 64 times");
    }
}

#[test]
fn program_binaries_link_and_run() {
    for folder in releases() {
        folder.words("cc", "host.c -lOpenCL -o host").expect(0, "");
        folder.words(KERNLENS, "run ./host").expect(1, "a[0] = a[0] + a[1];").expect(1, "in 2 launches");
        assert_eq!(folder.words(KERNLENS, "run --checks none ./host").expect(0, "").stdout, "222 1 0 9\n".repeat(2));
    }
}

#[test]
fn a_captured_launch_gives_its_finding_again() {
    for folder in releases() {
        let run = folder.sim(&["capture/all.sim"]);
        assert_eq!(run.expect(1, "").places(), [("uninitialized".to_owned(), vec![7, 7])]);
        assert!(run.stdout.starts_with("222 ") && run.stdout.ends_with(" 0 9\n"), "{}", run.stdout);
    }
}

#[test]
fn a_launch_of_a_later_format_is_refused() {
    let folder = Folder::with_kernel("kernel void k() {}", "1 1 1 1 1 1\n# kernlens format: 1");
    folder.sim(&["k.sim"]).expect(0, "");
    folder.write("k.sim", folder.read("k.sim").replace("format: 1", "format: 2"));
    folder.sim(&["k.sim"]).expect(2, "needs a newer kernlens");
}

/// Each holds its own source, whose comments say what it must give and find.
#[test]
fn precompiled_test_kernels_pass_their_cases() {
    for folder in releases() {
        folder.words("tar", "-xf programs.tar.xz").expect(0, "");
        let files = folder.path("programs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let names: Vec<_> = files.filter_map(|file| Some(file.to_str()?.strip_suffix("-0.klp")?.to_owned())).collect();
        assert!(names.len() > 30);
        for name in names {
            let program = |bug| format!("programs/{name}-{bug}.klp");
            let module = kernlens_front::precompiled::read(&std::fs::read(folder.path(&program(0))).unwrap()).unwrap();
            let source = module.files.values().find(|file| *file.path == format!("{name}.cl")).unwrap();
            kernels::check_cases(&folder, str::from_utf8(&source.text).unwrap(), program, &["best"], &[]);
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn objects_keep_their_flags_and_device_code() {
    for folder in releases() {
        folder.words(KERNLENS, "cc main.o").expect(2, "device code calls `add`");
        folder.words(KERNLENS, "cc main.o routine.o").expect(0, "");
        folder.words(KERNLENS, "run ./a.out").expect(0, "no findings in 2 launches").expect_values("8 36 0");
        // One old object beside a new one, as after an upgrade.
        folder.words(KERNLENS, "cc -acc=gpu main.c routine.o").expect(0, "");
        folder.words(KERNLENS, "run ./a.out").expect(0, "no findings").expect_values("8 36 2.5e-39");

        let mut later = std::fs::read(folder.path("routine.o")).unwrap();
        let marker = b"kernlens-device-code-";
        let version = later.windows(marker.len()).position(|bytes| bytes == marker).unwrap() + marker.len();
        later[version] = b'9';
        folder.write("later.o", later).words(KERNLENS, "cc main.o later.o").expect(2, "needs a newer kernlens");
    }
}

#[test]
fn a_plugin_that_was_built_with_an_old_header_gets_its_events() {
    for folder in releases() {
        folder.words("cc", "-shared -fPIC -I. trace.c -o old.so").expect(0, "");
        folder.build_tracer();
        let [old, new] = ["old.so", "trace.so"].map(|plugin| folder.sim(&["--plugins", plugin, "sum.sim"]).stderr);
        assert!(old == new && old.lines().count() > 200, "{old}");
    }
}
