//! The files that buffers are read from and written to: NumPy's `.npy`, and raw bytes under any other name.

use crate::element::Element;
use kernlens_ir::Number;
use kernlens_system::Staged;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

const MAX_NPY_HEADER: u64 = 4096;
/// The magic string, the version and the length of the header's text, in its shortest form.
const NPY_PREAMBLE: usize = 10;

/// A file whose header, if it has one, has been read.
pub struct DataFile {
    file: BufReader<File>,
    pub size: u64,
    /// What a `.npy` file says of itself.
    pub element: Option<Element>,
    pub shape: Option<Vec<u64>>,
}

fn is_npy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

impl DataFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let metadata = std::fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        let mut data =
            Self { file: BufReader::new(File::open(path)?), size: metadata.len(), element: None, shape: None };
        if is_npy(path) {
            data.read_npy_header()?;
        }
        Ok(data)
    }

    fn read_npy_header(&mut self) -> io::Result<()> {
        let refuse = |cause: String| Err(io::Error::other(cause));
        // A plain array's header has a dictionary and a shape. The parser's time doubles with each further bracket.
        let text = self.file.fill_buf()?.iter().skip(NPY_PREAMBLE).skip_while(|&&byte| byte != b'{');
        if text.take_while(|&&byte| byte != b'}').filter(|byte| b"{[(".contains(byte)).count() > 2 {
            return refuse("it holds records, not numbers; save them as raw bytes, with `tofile`".into());
        }
        let mut start = self.file.by_ref().take(MAX_NPY_HEADER);
        let header = NpyHeader::from_reader(&mut start);
        if header.is_err() && start.limit() == 0 {
            return refuse(format!("its header passes the limit of {} KiB", MAX_NPY_HEADER >> 10));
        }
        let header = header.map_err(|error| {
            io::Error::other(format!(
                "it is not a valid .npy file: {}",
                error.to_string().lines().next().unwrap_or_default()
            ))
        })?;
        let (dtype, shape) = (header.dtype(), header.shape());
        let Some(element) = element_of(&dtype) else {
            return refuse(format!("its type {} is no little-endian OpenCL type", dtype.descr()));
        };
        if header.order() == Order::Fortran && shape.iter().filter(|&&extent| extent > 1).count() > 1 {
            return refuse("it is in Fortran order; save `numpy.ascontiguousarray` of it".into());
        }
        let needed = shape.iter().copied().fold(dtype.num_bytes().unwrap_or(0) as u64, u64::saturating_mul);
        self.size -= self.file.stream_position()?.min(self.size);
        if self.size != needed {
            return refuse(format!("its shape {shape:?} needs {needed} bytes of data, but it has {}", self.size));
        }
        (self.element, self.shape) = (Some(element), Some(shape.to_vec()));
        Ok(())
    }

    pub fn read(mut self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size as usize];
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }
}

fn element_of(dtype: &DType) -> Option<Element> {
    let DType::Plain(ty) = dtype else { return None };
    let (number, size) = match (ty.type_char(), ty.size_field()) {
        (TypeChar::Int, size) => (Number::Signed, size),
        (TypeChar::Uint | TypeChar::Bool, size) => (Number::Unsigned, size),
        (TypeChar::Float, size) => (Number::Float, size),
        (TypeChar::Complex, size) => (Number::Float, size / 2),
        _ => return None,
    };
    (matches!(size, 1 | 2 | 4 | 8) && ty.endianness() != Endianness::Big).then_some(Element { number, size })
}

/// Creates the file, ready for its bytes.
pub fn create(path: &Path, element: Element, shape: &[u64]) -> io::Result<Staged> {
    let mut file = Staged::new(path)?;
    if is_npy(path) {
        let kind = match element.number {
            Number::Signed => 'i',
            Number::Unsigned => 'u',
            Number::Float => 'f',
        };
        let order = if element.size == 1 { '|' } else { '<' };
        let ty = format!("{order}{kind}{}", element.size).parse().map_err(io::Error::other)?;
        npyz::WriteOptions::new_header_only()
            .dtype(DType::Plain(ty))
            .shape(shape)
            .writer(&mut file)
            .write_header_only()?;
    }
    Ok(file)
}
