//! AMD assembly and textual LLVM IR, as text bundles carry them.

use super::Kernel;

/// `None` for other text, such as preprocessed source, whose kernels only a compiler can name.
pub(crate) fn kernels(text: &[u8]) -> Option<Vec<Kernel<'_>>> {
    let (mut is_listing, mut kernels) = (false, Vec::new());
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        is_listing |=
            line.starts_with(b".amdgcn_target") || line.starts_with(b"target triple = \"amdgcn");
        let name = line.strip_prefix(b".amdhsa_kernel ").or_else(|| defined_kernel(line));
        kernels.extend(name.map(Kernel::named));
    }
    is_listing.then_some(kernels)
}

/// The name in `define ... amdgpu_kernel void @NAME(`.
fn defined_kernel(line: &[u8]) -> Option<&[u8]> {
    const OPENING: &[u8] = b" amdgpu_kernel void @";
    let line = line.strip_prefix(b"define")?;
    let rest = &line[memchr::memmem::find(line, OPENING)? + OPENING.len()..];
    rest.split(|byte| b"\"(".contains(byte)).find(|name| !name.is_empty())
}
