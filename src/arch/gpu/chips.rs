//! Chips, by the code names that lspci prints and by PCI device number.

use crate::arch::{IntelIp, Target};

/// How code names begin; the longest that fits decides. Source: pci.ids, and the tables that
/// `products.txt` cites.
const CODE_NAMES: &[(&str, &str)] = &[
    ("sm_20", "gf100 gf110"),
    ("sm_21", "gf104 gf106 gf108 gf114 gf116 gf117 gf119"),
    ("sm_30", "gk104 gk106 gk107"),
    ("sm_35", "gk110 gk180 gk208"),
    ("sm_37", "gk210"),
    ("sm_50", "gm107 gm108"),
    ("sm_52", "gm200 gm204 gm206"),
    ("sm_60", "gp100"),
    ("sm_61", "gp102 gp104 gp106 gp107 gp108"),
    ("sm_70", "gv100"),
    ("sm_75", "tu102 tu104 tu106 tu116 tu117"),
    ("sm_80", "ga100"),
    ("sm_86", "ga102 ga103 ga104 ga106 ga107"),
    ("sm_89", "ad102 ad103 ad104 ad106 ad107"),
    ("sm_90", "gh100"),
    ("sm_100", "gb100 gb102"),
    ("sm_103", "gb110"),
    ("sm_110", "gb10b"),
    ("sm_120", "gb202 gb203 gb205 gb206 gb207"),
    ("sm_121", "gb20b"),
    ("gfx803", "fiji ellesmere baffin lexa polaris"),
    ("gfx900", "vega10"),
    ("gfx902", "raven picasso"),
    ("gfx904", "vega12"),
    ("gfx906", "vega20"),
    ("gfx908", "arcturus"),
    ("gfx90a", "aldebaran"),
    ("gfx90c", "renoir lucienne cezanne barcelo"),
    ("gfx1010", "navi10"),
    ("gfx1011", "navi12"),
    ("gfx1012", "navi14"),
    ("gfx1013", "cyanskillfish"),
    ("gfx1030", "navi21"),
    ("gfx1031", "navi22"),
    ("gfx1032", "navi23"),
    ("gfx1033", "vangogh"),
    ("gfx1034", "navi24"),
    ("gfx1035", "rembrandt"),
    ("gfx1036", "raphael mendocino graniteridge"),
    ("gfx1100", "navi31"),
    ("gfx1101", "navi32"),
    ("gfx1102", "navi33"),
    ("gfx1103", "phoenix hawkpoint"),
    ("gfx1150", "strix"),
    ("gfx1151", "strixhalo"),
    ("gfx1152", "krackan"),
    ("gfx1153", "krackan2"),
    ("gfx1200", "navi44"),
    ("gfx1201", "navi48"),
    ("intel_gpu_skl", "skylake"),
    ("intel_gpu_kbl", "kabylake"),
    ("intel_gpu_cfl", "coffeelake"),
    ("intel_gpu_apl", "apollolake"),
    ("intel_gpu_glk", "geminilake"),
    ("intel_gpu_whl", "whiskeylake"),
    ("intel_gpu_cml", "cometlake"),
    ("intel_gpu_icllp", "icelake"),
    ("intel_gpu_ehl", "elkhartlake jasperlake"),
    ("intel_gpu_tgllp", "tigerlake"),
    ("intel_gpu_rkl", "rocketlake"),
    ("intel_gpu_adl_s", "alderlakes alderlakehx raptorlakes"),
    ("intel_gpu_adl_p", "alderlakep alderlakem alderlakeup raptorlakep raptorlakeu"),
    ("intel_gpu_adl_n", "alderlaken"),
    ("intel_gpu_dg1", "dg1"),
    ("intel_gpu_mtl_u", "meteorlakem arrowlakes arrowlakeu"),
    ("intel_gpu_arl_h", "arrowlakep arrowlakeh"),
    ("intel_gpu_bmg_g21", "battlemageg21"),
    ("intel_gpu_bmg_g31", "battlemageg31"),
    ("intel_gpu_lnl_m", "lunarlake coreultra200v"),
    ("intel_gpu_wcl", "wildcatlake"),
    ("intel_gpu_cri", "crescentisland"),
];

/// Source: the `device_ids_configs` headers of intel/compute-runtime, and Linux's `pciids.h`.
const INTEL_DEVICES: &[(&str, &str)] = &[
    ("tgllp", "9a40 9a49 9a59 9a60 9a68 9a70 9a78"),
    ("rkl", "4c80 4c8a 4c8b 4c8c 4c90 4c9a"),
    ("adl_s", "4680 4682 4688 468a 468b 4690 4692 4693 a780 a781 a782 a783 a788 a789 a78a a78b"),
    ("adl_p", "4626 4628 462a 46a0 46a1 46a3 46a6 46a8 46aa 46b0 46b1 46b3 46c0 46c1 46c3"),
    ("adl_p", "a720 a721 a7a0 a7a1 a7a8 a7a9 a7aa a7ab a7ac a7ad"),
    ("adl_n", "46d0 46d1 46d2 46d3 46d4"),
    ("dg1", "4905 4906 4907 4908 4909"),
    ("acm_g10", "4f80 4f81 4f82 4f83 4f84 5690 5691 5692 56a0 56a1 56a2 56af 56be 56bf 56c0 56c2"),
    ("acm_g11", "4f87 4f88 5693 5694 5695 56a5 56a6 56b0 56b1 56ba 56bb 56bc 56bd 56c1"),
    ("acm_g12", "4f85 4f86 5696 5697 56a3 56a4 56b2 56b3"),
    ("pvc", "0b69 0b6e 0bd0 0bd5 0bd6 0bd7 0bd8 0bd9 0bda 0bdb"),
    ("pvc_vg", "0bd4"),
    ("mtl_u", "7d40 7d41 7d45 7d67"),
    ("mtl_h", "7d55 7dd5"),
    ("arl_h", "7d51 7dd1"),
    ("bmg_g21", "e202 e209 e20b e20c e20d e210 e211 e212 e215 e216"),
    ("bmg_g31", "e220 e221 e222 e223"),
    ("lnl_m", "6420 64a0 64b0"),
    ("ptl_h", "b080 b081 b082 b083 b084 b085 b086 b087 b08f b0a0 b0b0"),
    ("ptl_u", "b090"),
    ("wcl", "fd80 fd81"),
    ("nvl_s", "d740 d743 d744"),
    ("nvl_u", "d741 d742 d745"),
    ("nvl_p", "d74a d74b d750 d751 d752 d753 d754 d755 d756 d757 d75f"),
    ("cri", "674c 674d 674e 674f 6750 6751 6752 6753 6754 6755 6756"),
];

/// The architecture of the chip that a name's model begins with, and what follows its code name.
pub(super) fn by_code_name(model: &str) -> Option<(Target, String)> {
    let mut best: Option<(&str, &str)> = None;
    for (arch, code_names) in CODE_NAMES {
        for rest in code_names.split(' ').filter_map(|name| model.strip_prefix(name)) {
            if best.is_none_or(|(_, shortest)| rest.len() < shortest.len()) {
                best = Some((arch, rest));
            }
        }
    }
    let (arch, rest) = best?;
    Some((arch.parse().ok()?, rest.to_owned()))
}

pub(super) fn by_intel_device(device: u16) -> Option<Target> {
    let device = format!("{device:04x}");
    let (name, _) = INTEL_DEVICES.iter().find(|(_, ids)| ids.split(' ').any(|id| id == device))?;
    IntelIp::parse(name).map(Target::IntelGpu)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_found() {
        for (arch, names) in CODE_NAMES {
            for name in names.split(' ') {
                assert_eq!(by_code_name(name), Some((arch.parse().unwrap(), String::new())));
            }
        }
        for (name, ids) in INTEL_DEVICES {
            for id in ids.split(' ') {
                let found = by_intel_device(u16::from_str_radix(id, 16).unwrap());
                assert_eq!(found.unwrap().to_string(), format!("intel_gpu_{name}"));
            }
        }
    }
}
