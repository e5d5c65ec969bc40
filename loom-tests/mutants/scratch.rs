//! A copy of the workspace in which every mutant can be switched on at run time.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Mutant;

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files under `folder`, as paths within it, apart from hidden ones and build output.
fn files(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.file_name().into_string().unwrap() {
            name if name.starts_with('.') || name == "target" => {}
            name if entry.path().is_dir() => {
                found.extend(files(&entry.path()).iter().map(|file| format!("{name}/{file}")));
            }
            name => found.push(name),
        }
    }
    found.sort();
    found
}

pub fn sources() -> Vec<String> {
    files(&workspace().join("src"))
}

pub fn source(file: &str) -> String {
    fs::read_to_string(workspace().join("src").join(file)).unwrap()
}

/// Only inserts text, so one mutant may lie inside another.
fn with_switches(file: &str, mutants: &[Mutant]) -> String {
    let mut insertions = Vec::new();
    for (number, mutant) in mutants.iter().enumerate().filter(|(_, mutant)| mutant.file == file) {
        let Mutant { span, replacement, .. } = mutant;
        let opening = format!("(if crate::switch::is_on({number}) {{ {replacement} }} else {{ ");
        insertions.push((span.start, Reverse(span.len()), opening));
        insertions.push((span.end, Reverse(usize::MAX), " })".to_owned()));
    }
    insertions.sort();
    let mut text = source(file);
    insertions.iter().rev().for_each(|(at, _, insertion)| text.insert_str(*at, insertion));
    if file == "lib.rs" {
        text += "#[path = \"../loom-tests/mutants/switch.rs\"]\nmod switch;\n";
    }
    text
}

/// Returns the models' binary. Files that have not changed are left alone, and so is the binary.
pub fn build(mutants: &[Mutant]) -> PathBuf {
    let root = workspace().join("target/mutants");
    for file in files(workspace()) {
        let contents = match file.strip_prefix("src/") {
            Some(source) => with_switches(source, mutants).into_bytes(),
            None => fs::read(workspace().join(&file)).unwrap(),
        };
        let copy = root.join(file);
        if !fs::read(&copy).is_ok_and(|old| old == contents) {
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, contents).unwrap();
        }
    }
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "-p", "loom-tests", "--test", "models", "--no-run", "--color=never"]);
    cargo.args(["--message-format=short", "--target-dir=target"]);
    let output = cargo.current_dir(&root).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "every mutant must compile:\n{log}");
    // Cargo ends with "Executable SOURCE (BINARY)".
    root.join(log.trim_end().rsplit_once('(').unwrap().1.trim_end_matches(')'))
}
