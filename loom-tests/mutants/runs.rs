//! Running one model under one mutant, and remembering how that went.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::{Check, switch};

pub struct Runs {
    binary: PathBuf,
    /// Holds a log for each run of this build that has ended.
    logs: PathBuf,
    /// With their modules.
    models: Vec<String>,
}

struct Run {
    failure: Option<String>,
    time: Duration,
    log: String,
}

fn short(model: &str) -> &str {
    model.rsplit("::").next().unwrap()
}

impl Runs {
    pub fn new(binary: PathBuf) -> Self {
        let built = binary.metadata().unwrap().modified().unwrap().duration_since(UNIX_EPOCH);
        let all_logs = binary.with_file_name("logs");
        let logs = all_logs.join(built.unwrap().as_nanos().to_string());
        if !logs.exists() {
            let _ = fs::remove_dir_all(all_logs);
            fs::create_dir_all(&logs).unwrap();
        }
        let list = Command::new(&binary).args(["--list", "::models::"]).output().unwrap().stdout;
        let list = String::from_utf8(list).unwrap();
        let models = list.lines().filter_map(|line| line.strip_suffix(": test"));
        Self { binary, logs, models: models.map(String::from).collect() }
    }

    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.models.iter().map(|model| short(model))
    }

    /// Tries the models that `check` allows and that reach the mutant, quickest first.
    pub fn first_failure(&self, mutant: usize, check: Check) -> Option<String> {
        let allowed = self.models.iter().filter(|model| match check {
            Check::Model(wanted) => short(model) == wanted,
            Check::AnyModel => true,
            Check::NotModelled => false,
        });
        let mut sound: Vec<_> =
            allowed.map(|model| (model, self.run(model, None, Duration::MAX))).collect();
        for (model, run) in &sound {
            assert_eq!(run.failure, None, "{model} fails without a mutation");
        }
        sound.retain(|(_, run)| run.log.contains(&format!("{}{mutant}\n", switch::REACHED)));
        sound.sort_by_key(|(_, run)| run.time);
        sound.iter().find_map(|(model, sound)| {
            let limit = 10 * sound.time + Duration::from_secs(10);
            let failure = self.run(model, Some(mutant), limit).failure?;
            Some(format!("caught by {} ({failure})", short(model)))
        })
    }

    /// A run's record is a line of microseconds, a line that is empty if it passed, and its log.
    fn run(&self, model: &str, mutant: Option<usize>, limit: Duration) -> Run {
        let mutant = mutant.map_or("none".to_owned(), |number| number.to_string());
        let path = self.logs.join(format!("{}-{mutant}", short(model)));
        if !path.exists() {
            fs::write(&path, self.record(model, &mutant, limit)).unwrap();
        }
        let record = fs::read_to_string(path).unwrap();
        let (micros, rest) = record.split_once('\n').unwrap();
        let (failure, log) = rest.split_once('\n').unwrap();
        Run {
            failure: (!failure.is_empty()).then(|| failure.to_owned()),
            time: Duration::from_micros(micros.parse().unwrap()),
            log: log.to_owned(),
        }
    }

    fn record(&self, model: &str, mutant: &str, limit: Duration) -> String {
        let log_path = self.logs.join(std::process::id().to_string());
        let mut command = Command::new(&self.binary);
        command.args(["--exact", model]).env(switch::VARIABLE, mutant);
        command.stdout(Stdio::null()).stderr(File::create(&log_path).unwrap());
        let (start, mut child) = (Instant::now(), command.spawn().unwrap());
        while child.try_wait().unwrap().is_none() && start.elapsed() < limit {
            sleep(Duration::from_millis(2));
        }
        let time = start.elapsed();
        child.kill().unwrap();
        let (status, log) = (child.wait().unwrap(), fs::read_to_string(log_path).unwrap());
        // A panic's message follows the line that says where it was.
        let message = log.lines().skip_while(|line| !line.contains("panicked at")).nth(1);
        let failure = match message {
            _ if status.success() => String::new(),
            Some(message) => message.split("; threads").next().unwrap().to_owned(),
            None if time >= limit => "no end".to_owned(),
            None => status.to_string(),
        };
        format!("{}\n{failure}\n{log}", time.as_micros())
    }
}
