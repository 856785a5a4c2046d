//! Host code that launches a kernel which no device pass compiled.

use super::{in_binary, start_up, symbols};
use crate::inventory::LinkSymbol;
use crate::judge::check::case::Case;
use crate::judge::check::rule::Kind;
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, file_name};
use crate::judge::check::{Level, Rule, Violation};

pub(in crate::judge::check::rules) const HOST_ONLY_TEMPLATE: Kind = Kind::new(
    Rule::MissingKernel,
    "host-only-template",
    Level::Error,
    "host code launches an instance of a kernel template that no device pass made",
);
pub(in crate::judge::check::rules) const UNDEFINED_STUB: Kind = Kind::new(
    Rule::MissingKernel,
    "undefined-stub",
    Level::Error,
    "a library launches a kernel that no input defines",
);

pub(in crate::judge::check::rules) fn violations<'a>(case: &'a Case<'a>) -> Vec<Violation<'a>> {
    let mut violations = Vec::new();
    // These kernels have no name that `--kernel` could ask for.
    for binary in case.subject.binaries().filter(|_| case.request.kernels.is_empty()) {
        if !binary.host.null_launches.is_empty() {
            let facts = HostOnlyTemplate(&binary.host.null_launches);
            violations.push(in_binary(case, binary, &HOST_ONLY_TEMPLATE, facts));
        }
        let stubs = start_up::undefined(case, binary, LinkSymbol::is_kernel_stub);
        if !stubs.is_empty() {
            violations.push(in_binary(case, binary, &UNDEFINED_STUB, UndefinedStubs(stubs)));
        }
    }
    violations
}

struct HostOnlyTemplate<'a>(&'a [String]);

impl Facts for HostOnlyTemplate<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let name = file_name(&violation.path);
        Wording::new(format!("{name} launches a kernel template that has no device code"))
            .detail(format!("launched in: {}", symbols(self.0.iter().map(String::as_str))))
            .at_run_time(Some("invalid device function"))
            .help(
                "an #if on __CUDA_ARCH__ hides the launch from the device pass, or changes a \
                 template argument there; guard only the kernel's body",
            )
    }
}

struct UndefinedStubs<'a>(Vec<&'a str>);

impl Facts for UndefinedStubs<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let name = file_name(&violation.path);
        Wording::new(format!("{name} launches kernels that nothing defines"))
            .detail(format!("undefined: {}", symbols(self.0.iter().copied())))
            .at_run_time(Some("undefined symbol"))
            .help(
                "instantiate the template, or link the object that does; if another library \
                 holds it, check the two together",
            )
    }
}
