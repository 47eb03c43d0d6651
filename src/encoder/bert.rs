//! BERT's layers, on rten's kernels, which choose the processor's vector instructions as they run.
//!
//! A batch is its texts' tokens one after the other. Only attention looks at a text as a whole, so
//! nothing is padded.

use std::path::Path;

use anyhow::{Context, Result};
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::settings::Dimensions;
use super::weights::Weights;

pub struct Bert {
    weights: Weights,
    shape: Dimensions,
}

impl Bert {
    pub fn load(path: &Path, shape: &Dimensions) -> Result<Self> {
        Ok(Self { weights: Weights::open(path)?, shape: shape.clone() })
    }

    /// A row for each token.
    pub fn run(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let Dimensions { hidden_size: width, intermediate_size: wide, .. } = self.shape;
        let mut states = self.embed(sequences)?;
        let mut attended = vec![0.0; states.len()];
        let mut projections = [(); 3].map(|()| attended.clone());
        let mut widened = vec![0.0; states.len() / width * wide];
        for layer in 0..self.shape.num_hidden_layers {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            for (part, output) in ["query", "key", "value"].iter().zip(&mut projections) {
                self.dense(
                    &name(&format!("attention.self.{part}")),
                    &states,
                    width,
                    output,
                    false,
                )?;
            }
            let mut from = 0;
            for sequence in sequences {
                let own = from..from + sequence.len() * width;
                from = own.end;
                self.attend(
                    projections.each_ref().map(|all| &all[own.clone()]),
                    &mut attended[own.clone()],
                )?;
            }
            self.dense(&name("attention.output.dense"), &attended, width, &mut states, true)?;
            self.normalise(&name("attention.output.LayerNorm"), &mut states)?;
            self.dense(&name("intermediate.dense"), &states, width, &mut widened, false)?;
            Gelu {}.map_mut(&mut widened);
            self.dense(&name("output.dense"), &widened, wide, &mut states, true)?;
            self.normalise(&name("output.LayerNorm"), &mut states)?;
        }
        Ok(states)
    }

    fn embed(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let width = self.shape.hidden_size;
        let table = |kind| self.weights.get(&format!("embeddings.{kind}_embeddings.weight"), width);
        let tables = [table("word")?, table("position")?, table("token_type")?];
        let mut states = Vec::new();
        for (position, &token) in sequences.iter().flat_map(|sequence| sequence.iter().enumerate())
        {
            let row = |table: usize, number: usize| {
                tables[table]
                    .chunks_exact(width)
                    .nth(number)
                    .context("its tokenizer does not fit its weights")
            };
            let rows = [
                row(0, token as usize)?,
                row(1, self.shape.first_position + position)?,
                row(2, 0)?,
            ];
            states.extend((0..width).map(|at| rows[0][at] + rows[1][at] + rows[2][at]));
        }
        self.normalise("embeddings.LayerNorm", &mut states)?;
        Ok(states)
    }

    /// `input` has rows of this width. With `adds`, the result is added to what `output` holds.
    fn dense(
        &self,
        name: &str,
        input: &[f32],
        width: usize,
        output: &mut [f32],
        adds: bool,
    ) -> Result<()> {
        let weight = self.weights.get(&format!("{name}.weight"), width)?;
        let outputs = weight.len() / width;
        let bias = Some(BiasVector::Row(self.weights.get(&format!("{name}.bias"), outputs)?));
        let input = Matrix::from_data([input.len() / width, width], input);
        let transposed = Matrix::from_slice_with_strides([width, outputs], weight, [1, width])?;
        multiply(
            output,
            input,
            transposed,
            GemmOptions { beta: f32::from(u8::from(adds)), bias, ..GemmOptions::default() },
        )
    }

    /// For one text. Each head has its own columns of the three projections, and of the output.
    fn attend(&self, [queries, keys, values]: [&[f32]; 3], output: &mut [f32]) -> Result<()> {
        let width = self.shape.hidden_size;
        let tokens = queries.len() / width;
        if tokens == 0 {
            return Ok(());
        }
        let head_width = width / self.shape.num_attention_heads;
        let mut scores = vec![0.0; tokens * tokens];
        let mut of_head = vec![0.0; tokens * head_width];
        for column in (0..width).step_by(head_width) {
            let queries = Matrix::from_slice_with_strides(
                [tokens, head_width],
                &queries[column..],
                [width, 1],
            )?;
            let keys =
                Matrix::from_slice_with_strides([head_width, tokens], &keys[column..], [1, width])?;
            let values = Matrix::from_slice_with_strides(
                [tokens, head_width],
                &values[column..],
                [width, 1],
            )?;
            multiply(
                &mut scores,
                queries,
                keys,
                GemmOptions { alpha: (head_width as f32).sqrt().recip(), ..GemmOptions::default() },
            )?;
            for row in scores.chunks_mut(tokens) {
                _ = Softmax::new_mut(row).dispatch();
            }
            multiply(
                &mut of_head,
                Matrix::from_data([tokens, tokens], &scores[..]),
                values,
                GemmOptions::default(),
            )?;
            for (row, own) in output.chunks_mut(width).zip(of_head.chunks(head_width)) {
                row[column..column + head_width].copy_from_slice(own);
            }
        }
        Ok(())
    }

    fn normalise(&self, name: &str, states: &mut [f32]) -> Result<()> {
        let width = self.shape.hidden_size;
        let element_scale = Some(self.weights.get(&format!("{name}.weight"), width)?);
        let element_bias = Some(self.weights.get(&format!("{name}.bias"), width)?);
        for row in states.chunks_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let scale = (variance + self.shape.layer_norm_eps).sqrt().recip();
            Normalize::new_mut(
                row,
                NormalizeOptions {
                    pre_scale_bias: mean,
                    scale,
                    element_scale,
                    bias: 0.0,
                    element_bias,
                },
            )
            .dispatch();
        }
        Ok(())
    }
}

fn multiply(
    output: &mut [f32],
    left: Matrix,
    right: Matrix,
    options: GemmOptions<f32, f32, f32>,
) -> Result<()> {
    thread_local!(static GEMM: GemmExecutor = GemmExecutor::default());
    Ok(GEMM.with(|gemm| {
        gemm.gemm(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
    })?)
}
