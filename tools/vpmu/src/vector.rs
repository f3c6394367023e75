// SPDX-License-Identifier: GPL-2.0

//! Sorts x87, MMX, SSE and AVX instructions by what they do and how wide they are.

use crate::signal::{Operation, Shape, Signal, INT_128, INT_256, MMX};
use iced_x86::{CpuidFeature, Instruction};

/// The signal that `instruction` raises, if the floating-point and vector unit runs it.
pub(crate) fn classify(instruction: &Instruction) -> Option<Signal> {
    let registers = || (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
    let x87 = matches!(
        instruction.cpuid_features(),
        [
            CpuidFeature::FPU | CpuidFeature::FPU287 | CpuidFeature::FPU387,
            ..
        ]
    );
    if !x87 && !registers().any(|register| register.is_vector_register()) {
        return registers()
            .any(|register| register.is_mm())
            .then_some(Signal::of(MMX));
    }

    // Mnemonics spell out both the operation and the element type.
    let mnemonic = format!("{:?}", instruction.mnemonic()).to_lowercase();
    if x87 {
        let stem = mnemonic.trim_start_matches('f').trim_start_matches('i');
        return Some(operation(stem).on(Shape::X87));
    }
    let name = mnemonic.trim_start_matches('v');
    let wide = registers().any(|register| register.is_ymm());
    let shape = match (&name[name.len() - 2..], wide) {
        _ if name.starts_with('p') && !name.starts_with("perm") => None,
        ("ss", _) => Some(Shape::Single),
        ("sd", _) => Some(Shape::Double),
        ("ps", false) => Some(Shape::Single128),
        ("pd", false) => Some(Shape::Double128),
        ("ps", true) => Some(Shape::Single256),
        ("pd", true) => Some(Shape::Double256),
        _ => None,
    };
    Some(match shape {
        Some(shape) => operation(name).on(shape),
        None => Signal::of(if wide { INT_256 } else { INT_128 }),
    })
}

fn operation(name: &str) -> Operation {
    const STEMS: &[(&[&str], Operation)] = &[
        (&["add", "sub", "hadd", "hsub"], Operation::Add),
        (&["mul"], Operation::Multiply),
        (&["div", "sqrt"], Operation::Divide),
        (
            &["fmadd", "fmsub", "fnmadd", "fnmsub", "dp"],
            Operation::MultiplyAdd,
        ),
        (&["min", "max", "rcp", "rsqrt"], Operation::OtherArithmetic),
    ];
    STEMS
        .iter()
        .find(|(stems, _)| stems.iter().any(|stem| name.starts_with(stem)))
        .map_or(Operation::Other, |&(_, operation)| operation)
}
