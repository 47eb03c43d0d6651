//! A model's numbers. The file is mapped and not read, since a query needs only a few rows of its
//! largest table.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

pub struct Weights {
    file: Mmap,
    /// Where the numbers start, after the header and its length.
    start: usize,
    header: Metadata,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: a model's file is replaced by renaming, and never written where it lies.
        let file = unsafe { Mmap::map(&File::open(path)?) }?;
        let (length, header) = SafeTensors::read_metadata(&file)?;
        Ok(Self { file, start: size_of::<u64>() + length, header })
    }

    /// A table with rows of this width.
    pub fn get(&self, name: &str, width: usize) -> Result<&[f32]> {
        let names = ["", "bert.", "roberta."].map(|prefix| format!("{prefix}{name}"));
        let tensor = names
            .iter()
            .find_map(|name| self.header.info(name))
            .with_context(|| format!("it lacks {name}"))?;
        ensure!(
            tensor.dtype == Dtype::F32,
            "its numbers are {:?}, and only F32 is supported",
            tensor.dtype
        );
        ensure!(tensor.shape.last() == Some(&width), "{name} does not fit config.json");
        let (from, to) = tensor.data_offsets;
        bytemuck::try_cast_slice(&self.file[self.start + from..self.start + to])
            .map_err(|_| anyhow!("{name} is not aligned"))
    }
}
