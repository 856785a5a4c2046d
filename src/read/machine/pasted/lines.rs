//! Takes off what logs, quotations and Markdown put around a tool's line.

const LEVELS: [&str; 9] =
    ["trace", "debug", "info", "notice", "warn", "warning", "error", "stdout", "stderr"];
const MONTHS: &str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
const BULLETS: [&str; 8] = ["-", "*", "+", "•", ">", "#", "##", "###"];

/// Without colours, bold marks and inline code, which can stand anywhere in a line.
pub(super) fn plain(text: &str) -> String {
    let text = anstream::adapter::strip_str(text).to_string();
    text.replace("**", "").replace('`', "").replace('\u{a0}', " ")
}

pub(super) fn bare(line: &str) -> &str {
    let mut line = after_job_name(line);
    loop {
        line = line.trim_start_matches(['>', ' ', '\t']);
        match after_group(line).or_else(|| after_source(line)).or_else(|| after_word(line)) {
            Some(rest) => line = rest,
            None => return line.trim_end(),
        }
    }
}

/// `gh run view --log` puts the job and the step before the time.
fn after_job_name(line: &str) -> &str {
    let text = line.splitn(3, '\t').nth(2);
    text.filter(|text| text.split(' ').next().is_some_and(|it| it.ends_with('Z') && is_time(it)))
        .unwrap_or(line)
}

/// `[rank0]:`, `[INFO]` or `(Worker pid=7)`. The brackets of sycl-ls are its own.
fn after_group(line: &str) -> Option<&str> {
    let closing = [('[', ']'), ('(', ')')].into_iter().find(|it| line.starts_with(it.0))?.1;
    let (inside, rest) = line.split_once(closing)?;
    (!inside.contains(":gpu")).then(|| rest.trim_start_matches(':'))
}

/// The `web-1 |` of Docker Compose, and the `host unit[7]:` of the system's journal.
fn after_source(line: &str) -> Option<&str> {
    let (first, rest) = line.split_once(' ')?;
    let is_numbered = |(_, number): (&str, &str)| number.parse::<u8>().is_ok();
    if first.rsplit_once(['-', '_']).is_some_and(is_numbered) {
        return rest.trim_start().strip_prefix("| ");
    }
    let (unit, rest) = rest.split_once(' ')?;
    let (name, process) = unit.strip_suffix("]:")?.split_once('[')?;
    (!name.is_empty() && process.parse::<u32>().is_ok()).then_some(rest)
}

fn after_word(line: &str) -> Option<&str> {
    let (word, rest) = line.split_once(' ')?;
    let is_number = |text: &str| text.parse::<u16>().is_ok();
    if MONTHS.split(' ').any(|month| month == word) || word.strip_prefix('#').is_some_and(is_number)
    {
        // The day follows a month, and the seconds follow the step of a Docker build.
        let (number, after) = rest.trim_start().split_once(' ')?;
        return Some(if number.parse::<f32>().is_ok() { after } else { rest });
    }
    let level = word.split(':').next()?;
    let is_level = LEVELS.iter().any(|known| known.eq_ignore_ascii_case(level));
    if is_level && word.matches(':').count() > 1 {
        // Python's `INFO:root:message`.
        return line.splitn(3, ':').nth(2);
    }
    let is_item = BULLETS.contains(&word) || word.strip_suffix(['.', ')']).is_some_and(is_number);
    (is_level || is_item || is_time(word)).then_some(rest)
}

/// A date, a time or both. One that ends in a comma is a column of nvidia-smi's CSV.
fn is_time(word: &str) -> bool {
    let is_part = |it: char| it.is_ascii_digit() || "-/:.,+TZ".contains(it);
    word.starts_with(|it: char| it.is_ascii_digit())
        && word.contains(['-', '/', ':'])
        && !word.ends_with(',')
        && word.chars().all(is_part)
}
