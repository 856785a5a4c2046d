//! The commands that describe fatscope itself.

use std::ffi::OsStr;
use std::io::{self, Write};

use clap::CommandFactory;
use clap::builder::{PossibleValue, TypedValueParser};
use clap_mangen::Man;

use super::arguments::Arguments;
use super::{Outcome, Status, machine, values};
use crate::console;
use crate::input::Input;
use crate::judge::check::Rule;
use crate::judge::doctor::symptoms;
use crate::report::diagnosis::write_symptoms;

/// Any text, with the rules' names on offer to shell completion.
#[derive(Clone)]
pub(super) struct Topic;

impl TypedValueParser for Topic {
    type Value = String;

    fn parse_ref(
        &self,
        _: &clap::Command,
        _: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        Ok(value.to_string_lossy().into_owned())
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        values::RuleParser.possible_values()
    }
}

pub(super) fn explain(text: &str) -> Outcome {
    match (text.trim(), Rule::parse(text.trim())) {
        ("", _) => console::print(|out| {
            let mut rules = Rule::ALL.into_iter();
            rules.try_for_each(|rule| writeln!(out, "{:19}{}", rule.to_string(), rule.summary()))
        }),
        ("-", _) => explain_error(&Input::Stdin.read_text(machine::LONGEST_TEXT)?, None),
        (_, Ok(rule)) => console::print(|out| writeln!(out, "{}", rule.explanation().trim_end())),
        (text, Err(refusal)) => {
            let is_like_a_rule =
                text.chars().all(|it| it.is_ascii_lowercase() || "-_".contains(it));
            explain_error(text, is_like_a_rule.then_some(refusal))
        }
    }?;
    Ok(Status::Passed)
}

fn explain_error(text: &str, refusal: Option<String>) -> Result<(), String> {
    let found = symptoms::find(text);
    if found.is_empty() {
        return Err(refusal.unwrap_or_else(|| {
            "this is neither a rule nor an error that GPU packages are known to cause".to_owned()
        }));
    }
    console::print(|out| write_symptoms(out, &found, console::stdout_look(false)))
}

pub(super) fn completions(shell: clap_complete::Shell) -> Outcome {
    // The generator panics on a failed write, so it gets a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "fatscope", &mut script);
    console::print(|out| out.write_all(&script))?;
    Ok(Status::Passed)
}

pub(super) fn man_page() -> Outcome {
    console::print(write_man_page)?;
    Ok(Status::Passed)
}

/// One page with a section per command, where clap_mangen would write a page for each.
fn write_man_page(out: &mut dyn Write) -> io::Result<()> {
    let mut program = Arguments::command().disable_help_subcommand(true);
    program.build();
    let page = Man::new(program.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    writeln!(out, ".SH DESCRIPTION\n.nf")?;
    let overview = program.get_after_help().map(ToString::to_string).unwrap_or_default();
    writeln!(out, "{}\n.fi", overview.replace('-', "\\-").replace('\'', "\\(aq"))?;
    for command in program.get_subcommands() {
        let page = Man::new(command.clone());
        let mut sections = Vec::new();
        page.render_description_section(&mut sections)?;
        page.render_synopsis_section(&mut sections)?;
        page.render_options_section(&mut sections)?;
        writeln!(out, ".SH \"FATSCOPE {}\"", command.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            match line.strip_prefix(".SH ") {
                Some("DESCRIPTION" | "SYNOPSIS") => writeln!(out, ".PP")?,
                Some(heading) => writeln!(out, ".SS {heading}")?,
                None => writeln!(out, "{line}")?,
            }
        }
    }
    Ok(())
}
