//! The copy of the workspace that mutants are built in.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use crate::Mutant;

pub struct Scratch {
    root: PathBuf,
    /// Quickest first.
    pub models: Vec<String>,
}

/// The files under `folder`, or `folder` itself if it is a file.
fn files(folder: &Path) -> Vec<PathBuf> {
    match fs::read_dir(folder) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![folder.to_owned()],
    }
}

fn passes(binary: &Path, model: &str) -> bool {
    let mut command = Command::new(binary);
    command.args(["--exact", model]).env("RUST_BACKTRACE", "0").output().unwrap().status.success()
}

impl Scratch {
    /// Copies the workspace, and checks that every model passes there.
    pub fn new(name: &str) -> Self {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let root = workspace.join("target/mutants").join(name);
        for part in ["Cargo.toml", "Cargo.lock", "benches", "examples", "loom-tests", "src"] {
            let _ = fs::remove_dir_all(root.join(part));
            for file in files(&workspace.join(part)) {
                let copy = root.join(file.strip_prefix(workspace).unwrap());
                fs::create_dir_all(copy.parent().unwrap()).unwrap();
                fs::write(copy, fs::read(file).unwrap()).unwrap();
            }
        }
        let mut scratch = Self { root, models: Vec::new() };
        let binary = scratch.build();
        let list = String::from_utf8(Command::new(&binary).arg("--list").output().unwrap().stdout);
        let list = list.unwrap();
        scratch
            .models
            .extend(list.lines().filter_map(|line| line.strip_suffix(": test")).map(String::from));
        scratch.models.sort_by_cached_key(|model| {
            let start = Instant::now();
            assert!(passes(&binary, model), "{model} fails without a mutation");
            start.elapsed()
        });
        scratch
    }

    /// The paths within `src/`.
    pub fn sources(&self) -> Vec<String> {
        let src = self.root.join("src");
        let relative = |file: &PathBuf| file.strip_prefix(&src).unwrap().display().to_string();
        let mut sources: Vec<_> = files(&src).iter().map(relative).collect();
        sources.sort();
        sources
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join("src").join(file)).unwrap()
    }

    fn build(&self) -> PathBuf {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["test", "-p", "loom-tests", "--test", "models", "--no-run", "--color=never"]);
        let output =
            cargo.args(["--target-dir", "target"]).current_dir(&self.root).output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "a mutant must compile:\n{log}");
        // Cargo ends with "Executable SOURCE (BINARY)".
        self.root.join(log.trim_end().rsplit_once('(').unwrap().1.trim_end_matches(')'))
    }

    pub fn first_failure(&self, mutant: &Mutant) -> Option<&str> {
        let (path, original) = (self.root.join("src").join(&mutant.file), self.read(&mutant.file));
        fs::write(&path, &mutant.text).unwrap();
        let binary = self.build();
        fs::write(&path, original).unwrap();
        let is_wanted = |model: &&String| mutant.model.is_none_or(|wanted| short(model) == wanted);
        self.models
            .iter()
            .filter(is_wanted)
            .find(|model| !passes(&binary, model))
            .map(|model| short(model))
    }
}

pub fn short(model: &str) -> &str {
    model.rsplit("::").next().unwrap()
}
