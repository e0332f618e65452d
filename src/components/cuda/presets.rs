//! The presets that the `cuda` component maps.

use crate::component::Mapping;

const HALF: &str = "sm__sass_thread_inst_executed_op_hfma_pred_on";
const SINGLE: &str = "sm__sass_thread_inst_executed_op_ffma_pred_on";
const DOUBLE: &str = "sm__sass_thread_inst_executed_op_dfma_pred_on";
/// From Blackwell on, an instruction for two single-precision numbers has a metric of its own.
const SINGLE_PAIR: &str = "sm__sass_thread_inst_executed_op_ffma2_pred_on";

const ONE_COUNTER: &str = "The GPU counts half-precision and bfloat16 multiply-adds together, so each of the two \
    presets includes the other. An instruction on a pair counts once. Tensor cores are not counted.";

pub(super) struct Definition {
    name: &'static str,
    /// Lists of bases whose sums add up to it. The first list that the chip has is used.
    choices: &'static [&'static [&'static str]],
    caveat: Option<&'static str>,
}

const fn sum(name: &'static str, choices: &'static [&'static [&'static str]]) -> Definition {
    Definition { name, choices, caveat: None }
}

const DEFINITIONS: &[Definition] = &[
    sum("GPU_MEM_READ_BYTES", &[&["dram__bytes_read"], &["dram__bytes_op_read"]]),
    sum("GPU_MEM_WRITE_BYTES", &[&["dram__bytes_write"], &["dram__bytes_op_write"]]),
    Definition { caveat: Some(ONE_COUNTER), ..sum("PAPI_CUDA_FP16_FMA", &[&[HALF]]) },
    Definition { caveat: Some(ONE_COUNTER), ..sum("PAPI_CUDA_BF16_FMA", &[&[HALF]]) },
    sum("PAPI_CUDA_FP32_FMA", &[&[SINGLE]]),
    sum("PAPI_CUDA_FP64_FMA", &[&[DOUBLE]]),
    sum("PAPI_CUDA_FP_FMA", &[&[HALF, SINGLE, DOUBLE]]),
    sum(
        "PAPI_CUDA_FP8_OPS",
        &[
            &["sm__ops_path_tensor_src_fp8"],
            &["sm__ops_path_tensor_src_fp8_dst_fp16", "sm__ops_path_tensor_src_fp8_dst_fp32"],
        ],
    ),
];

impl Definition {
    pub(super) fn named(preset: &str) -> Option<&'static Self> {
        DEFINITIONS.iter().find(|definition| definition.name == preset)
    }

    /// Its formula on `chip`, which `has` some bases, if it has one there.
    pub(super) fn mapping(&self, chip: &str, has: impl Fn(&str) -> bool) -> Option<Mapping> {
        let is_before_bfloat16 = chip.starts_with("GV") || chip.starts_with("TU");
        if is_before_bfloat16 && self.name == "PAPI_CUDA_BF16_FMA" {
            return None;
        }
        let bases = self.choices.iter().find(|bases| bases.iter().all(|base| has(base)))?;
        let terms: Vec<_> = bases.iter().map(|base| format!("{base}.sum")).collect();
        let pairs = (bases.contains(&SINGLE) && has(SINGLE_PAIR)).then(|| {
            format!("Paired single-precision instructions have their own metric, {SINGLE_PAIR}.")
        });
        let caveat = self.caveat.map(String::from).or(pairs);
        Some(caveat.into_iter().fold(Mapping::new(terms.join(" + ")), Mapping::with_caveat))
    }
}
