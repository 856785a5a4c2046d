//! Releases that are read where they are published, against servers on loopback.

mod cache;
mod faults;
mod find;
mod inputs;
#[cfg(unix)]
pub mod manual;
mod published;
pub mod server;
mod settings;
pub mod simple;

use std::process::Command;

use crate::support::{Project, Run};
use server::{Server, isolate};

const HEALTHY: &str = "cuda/healthy.so";

/// Someone on x86-64 Linux with Python 3.12, who has a home of their own and nothing in it.
struct User {
    home: Project,
    variables: Vec<(String, String)>,
}

impl User {
    fn new() -> Self {
        Self { home: Project::new(), variables: Vec::new() }
    }

    /// With pip set up for an index.
    fn of(index: &Server) -> Self {
        Self::new().with("PIP_INDEX_URL", &index.simple())
    }

    fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fatscope"));
        isolate(&mut command, self.home.path());
        command.current_dir(self.home.path()).env("COLUMNS", "300").env_remove("CLICOLOR_FORCE");
        command.envs(self.variables.clone());
        command
    }

    fn run(&self, line: &str) -> Run {
        let mut words = shlex::split(line).unwrap();
        for (option, value) in
            [("--platform", "manylinux_2_28_x86_64"), ("--python-version", "3.12")]
        {
            if !line.contains(option) {
                words.extend([option, value].map(str::to_owned));
            }
        }
        let output = self.command().args(words).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Asserts the status, and that the output holds each text. Returns the output.
    #[track_caller]
    fn sees(&self, line: &str, status: i32, texts: &[&str]) -> String {
        let run = self.run(line);
        let output = run.stdout + &run.stderr;
        assert_eq!(run.status, status, "{line}\n{output}");
        texts
            .iter()
            .for_each(|text| assert!(output.contains(text), "{line}: no `{text}` in\n{output}"));
        output
    }
}
