//! The options of cuobjdump and llvm-objdump, each answered with the command that does its job.

use std::ffi::OsString;

const IMAGES: &str = "list --images";
const EXTRACT: &str = "extract --output images";

/// Each option in both spellings, its command, and whether it takes a value.
const OPTIONS: [([&str; 2], &str, bool); 12] = [
    (["-lelf", "--list-elf"], IMAGES, false),
    (["-lptx", "--list-ptx"], IMAGES, false),
    (["-offloading", "--offloading"], IMAGES, false),
    (["-xelf", "--extract-elf"], EXTRACT, true),
    (["-xptx", "--extract-ptx"], EXTRACT, true),
    (["-ptx", "--dump-ptx"], EXTRACT, false),
    (["-sass", "--dump-sass"], EXTRACT, false),
    (["-elf", "--dump-elf"], EXTRACT, false),
    (["-ltext", "--list-text"], "list --kernels", false),
    (["-symbols", "--dump-elf-symbols"], "list --kernels", false),
    (["-res-usage", "--dump-resource-usage"], "list --resources", false),
    (["-offload-fatbin", "--offload-fatbin"], "list --format uri", false),
];

/// Their options that narrow a job, and ours.
const FILTERS: [(&[&str], &str); 2] = [
    (&["-arch", "--gpu-architecture", "--arch-name"], "--target"),
    (&["-fun", "--function"], "--kernel"),
];

/// `words` follow the program's name.
pub(super) fn refuse_their_options(words: &[OsString]) -> Result<(), String> {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut words = words.iter().map(|word| &**word).take_while(|word| *word != "--");
    let (mut job, mut ours) = (None, Vec::new());
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
        let mut value = || attached.or_else(|| words.next());
        if let Some(&(_, command, takes_value)) = OPTIONS.iter().find(|it| it.0.contains(&name)) {
            job = job.or(Some((name, command)));
            if takes_value {
                value();
            }
        } else if let Some((_, option)) = FILTERS.iter().find(|it| it.0.contains(&name)) {
            ours.extend([*option, value().unwrap_or_default()]);
        } else if !word.starts_with('-') && !super::arguments::is_command(&word.into()) {
            ours.push(word);
        }
    }
    let Some((option, command)) = job else { return Ok(()) };
    let tool = if option.contains("offload") { "LLVM's objdump" } else { "cuobjdump" };
    let rest = shlex::try_join(ours).ok().filter(|rest| !rest.is_empty());
    let rest = rest.as_deref().unwrap_or("PATH");
    Err(format!("`{option}` is an option of {tool}; here, run `fatscope {command} {rest}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_habit_gets_a_command_that_can_be_pasted() {
        let answer = |typed: &str| {
            let words: Vec<_> = shlex::split(typed).unwrap().iter().map(OsString::from).collect();
            refuse_their_options(&words).err()
        };
        for (typed, command) in [
            ("-lelf x.so", "list --images x.so"),
            ("list 'a b.so' --list-ptx", "list --images 'a b.so'"),
            ("--offloading x.o", "list --images x.o"),
            ("-xelf all -arch=sm_90 x.so", "extract --output images --target sm_90 x.so"),
            ("-res-usage -fun fill -all x.so", "list --resources --kernel fill x.so"),
            ("-lelf", "list --images PATH"),
        ] {
            assert!(answer(typed).unwrap().ends_with(&format!("`fatscope {command}`")), "{typed}");
        }
        assert_eq!(answer("check x.so --expect -arch=sm_90"), None);
        assert_eq!(answer("-- -lelf"), None);
    }
}
