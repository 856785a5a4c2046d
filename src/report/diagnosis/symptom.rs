//! What `explain` says of a run-time error.

use std::io::{self, Write};

use crate::judge::doctor::symptoms::Symptom;
use crate::report::Look;
use crate::report::terminal::{NORMAL, STRONG, Terminal};

pub(crate) fn write_symptoms(
    out: &mut dyn Write,
    symptoms: &[&Symptom],
    look: Look,
) -> io::Result<()> {
    let mut terminal = Terminal::new(out, look);
    for symptom in symptoms {
        terminal.paragraph();
        terminal.wrapped((NORMAL, ""), (STRONG, symptom.meaning))?;
        terminal.paragraph();
        terminal.line(NORMAL, "Usual causes:")?;
        for (cause, rule) in symptom.causes {
            let rule = rule.map(|rule| format!(" [{rule}]")).unwrap_or_default();
            terminal.wrapped((NORMAL, "  - "), (NORMAL, &format!("{cause}{rule}")))?;
        }
        terminal.paragraph();
        terminal.line(NORMAL, "To find the cause:")?;
        for (command, purpose) in symptom.commands {
            terminal
                .wrapped((NORMAL, "  - "), (NORMAL, &format!("`{command}` says {purpose}.")))?;
        }
    }
    Ok(())
}
