//! Finds the product that a name stands for, or says why it cannot. It never guesses.

use super::name::{self, Name};
use super::products::{PRODUCTS, Product};
use super::{Gpu, chips};

/// The longest name in any vendor's table has about 80 characters.
const LONGEST_NAME: usize = 160;

pub(super) enum Miss {
    Unknown,
    /// It fits these products, which differ in architecture.
    Ambiguous(Vec<&'static Product>),
    /// Such as "AMD Radeon Graphics".
    NoModel,
    /// It ends in an ellipsis before it has named one architecture.
    CutShort,
}

pub(super) fn find(text: &str) -> Result<Gpu, Miss> {
    if text.len() > LONGEST_NAME {
        return Err(Miss::Unknown);
    }
    if let Some(start) = text.strip_suffix("...").or_else(|| text.strip_suffix('…')) {
        return cut_short(start).ok_or(Miss::CutShort);
    }
    let text = text.replace("[AMD/ATI]", "");
    match text.split_once('[').and_then(|(chip, rest)| Some((chip, rest.split_once(']')?))) {
        Some((chip, (products, after))) if is_remark(after) => chip_and_products(chip, products),
        Some(_) => Err(Miss::Unknown),
        None => alternatives(&text).or_else(|miss| bare_chip(&text).ok_or(miss)),
    }
}

/// What lspci adds after a name: `(rev a1)`.
fn is_remark(text: &str) -> bool {
    text.trim().is_empty() || text.trim_start().starts_with('(')
}

/// nvidia-smi's table cuts long names. The whole words that are left may still settle it.
fn cut_short(start: &str) -> Option<Gpu> {
    let (whole_words, _) = start.rsplit_once([' ', '-'])?;
    let found = product(whole_words).ok()?;
    let continued = format!("{} ", found.title);
    let mut longer = PRODUCTS.iter().filter(|other| other.title.starts_with(&continued));
    longer.all(|other| other.arch == found.arch).then(|| found.into())
}

/// lspci's `GA102 [GeForce RTX 3090]`, where the chip decides, and OpenCL's `Graphics [0x56a0]`.
fn chip_and_products(chip: &str, products: &str) -> Result<Gpu, Miss> {
    if let Some(number) = products.strip_prefix("0x") {
        let device = u16::from_str_radix(number, 16).ok();
        return device.and_then(Gpu::of_intel_device).ok_or(Miss::Unknown);
    }
    let named = alternatives(products);
    let chip = Name::parse(chip).and_then(|name| chips::by_code_name(&name.model));
    match (chip, named) {
        (Some((arch, _)), Ok(gpu)) if gpu.arch == arch => Ok(gpu),
        (Some((arch, _)), _) => Ok(Gpu::of(arch)),
        (None, named) => named,
    }
}

fn bare_chip(text: &str) -> Option<Gpu> {
    let name = Name::parse(text)?;
    let (arch, rest) = chips::by_code_name(&name.model)?;
    let is_whole = ["", "1", "2", "gl", "m", "glm", "uhd"].contains(&rest.as_str());
    (is_whole && name.vendor.is_none_or(|vendor| vendor == arch.vendor())).then(|| Gpu::of(arch))
}

/// `RX 6800/6800 XT / 6900 XT`: one entry for several boards, which must agree.
fn alternatives(text: &str) -> Result<Gpu, Miss> {
    let mut parts = text.split('/');
    let first = product(parts.next().unwrap_or_default())?;
    for part in parts {
        let mut name = Name::parse(part).ok_or(Miss::Unknown)?;
        name.vendor = name.vendor.or(Some(first.arch.vendor()));
        if name::is_all_variants(&name.model) {
            continue;
        }
        let others = same_model(&name);
        if !others.iter().any(|other| other.arch == first.arch) {
            let other = others.first().ok_or(Miss::Unknown)?;
            return Err(Miss::Ambiguous(vec![first, other]));
        }
    }
    Ok(first.into())
}

fn product(text: &str) -> Result<&'static Product, Miss> {
    let name = Name::parse(text).ok_or(Miss::Unknown)?;
    let mut fitting = same_model(&name);
    if fitting.is_empty() {
        let has_model = !(name::is_all_variants(&name.model) || name.model == "device");
        return match name::without_slice(text.trim_end()) {
            Some(board) => sliced_board(board),
            None if has_model || name.vendor.is_none() => Err(Miss::Unknown),
            None => Err(Miss::NoModel),
        };
    }
    narrow(&mut fitting, |product| product.name.line.includes(name.line));
    narrow(&mut fitting, |product| product.name.line == name.line);
    if fitting.iter().all(|product| product.arch == fitting[0].arch) {
        Ok(fitting[0])
    } else {
        Err(Miss::Ambiguous(fitting))
    }
}

/// A virtual GPU's name adds up to two letters to its board's: `V100DX`, `H100XM`.
fn sliced_board(board: &str) -> Result<&'static Product, Miss> {
    let shorter = |text| str::strip_suffix(text, ['B', 'C', 'D', 'L', 'M', 'P', 'S', 'X', 'x']);
    let mut boards = std::iter::successors(Some(board), |&text| shorter(text)).take(3).map(product);
    boards.find(|found| !matches!(found, Err(Miss::Unknown))).unwrap_or(Err(Miss::Unknown))
}

/// The products with the longest model that the name is a variant of.
fn same_model(name: &Name) -> Vec<&'static Product> {
    let fits =
        |product: &&Product| product.could_be(name) && name.is_variant_of(&product.name.model);
    let mut fitting: Vec<_> = PRODUCTS.iter().filter(fits).collect();
    let longest = fitting.iter().map(|product| product.name.model.len()).max();
    fitting.retain(|product| Some(product.name.model.len()) == longest);
    fitting
}

/// Keeps the products that pass, if any do.
fn narrow(products: &mut Vec<&Product>, passes: impl Fn(&Product) -> bool) {
    if products.iter().any(|product| passes(product)) {
        products.retain(|product| passes(product));
    }
}

impl From<&Product> for Gpu {
    fn from(product: &Product) -> Self {
        Self { name: product.title.clone(), arch: product.arch, group: None }
    }
}

impl Miss {
    /// One sentence, which names the cause and the way out.
    pub(super) fn explain(&self, text: &str) -> String {
        const WAY_OUT: &str = "give its architecture, such as sm_90, gfx942 or pvc";
        match self {
            Self::Unknown => match super::hint::for_slip(text) {
                Some(meant) => format!("`{text}` is not a known GPU; did you mean `{meant}`?"),
                None => format!("`{text}` is not a known GPU; {WAY_OUT}"),
            },
            Self::NoModel => {
                format!("`{text}` is not a known GPU, since it names no model; {WAY_OUT}")
            }
            Self::CutShort => format!(
                "`{text}` is cut short; `nvidia-smi --query-gpu=name,compute_cap,driver_version \
                 --format=csv` prints it whole"
            ),
            Self::Ambiguous(products) => {
                let gpus: Vec<_> = products.iter().map(|&it| Gpu::from(it).to_string()).collect();
                format!("`{text}` is ambiguous; it could be {}", gpus.join(" or "))
            }
        }
    }
}
