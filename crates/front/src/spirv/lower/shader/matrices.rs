//! Matrices, which are held as their columns.

use crate::spirv::binary::{Id, Instruction};
use crate::spirv::error::{Result, require};
use crate::spirv::lower::function::Lowering;
use kernlens_ir::builtin::Math;
use kernlens_ir::{Binary, Value};
use spirv::Op;

impl Lowering<'_, '_> {
    pub(super) fn matrix_operation(&mut self, inst: Instruction) -> Result<Option<Vec<Value>>> {
        let (left, right) = (inst.word(2), inst.word(3));
        Ok(Some(match inst.op {
            Op::MatrixTimesScalar => {
                let (columns, factor) = (self.columns(left?)?, self.value(right?)?);
                columns.into_iter().map(|column| self.scale(column, factor)).collect()
            }
            Op::MatrixTimesVector | Op::MatrixTimesMatrix => {
                let (columns, vectors) = (self.columns(left?)?, self.parts(right?)?);
                vectors.into_iter().map(|vector| self.transform(&columns, vector)).collect::<Result<_>>()?
            }
            Op::VectorTimesMatrix => {
                let (vector, columns) = (self.value(left?)?, self.columns(right?)?);
                let products: Vec<_> = columns.into_iter().map(|column| self.dot(vector, column)).collect();
                vec![self.b.build(&products)]
            }
            Op::OuterProduct => {
                let [column, row] = self.operands(inst)?;
                self.b.components(row).into_iter().map(|factor| self.scale(column, factor)).collect()
            }
            Op::Transpose => {
                let cells = self.cells(left?)?;
                let row = |index: usize| self.b.build(&cells.iter().map(|column| column[index]).collect::<Vec<_>>());
                (0..cells[0].len()).map(row).collect()
            }
            _ => return Ok(None),
        }))
    }

    fn columns(&mut self, matrix: Id) -> Result<Vec<Value>> {
        let is_matrix = self.types.get(self.type_of(matrix)?)?.inst.op == Op::TypeMatrix;
        let columns = self.parts(matrix)?;
        let is_column = |&column: &Value| self.b.type_of(column) == self.b.type_of(columns[0]);
        let fits = is_matrix && (2..=4).contains(&columns.len()) && columns.iter().all(is_column);
        require(fits, "an operand is no matrix").map(|()| columns)
    }

    fn cells(&mut self, matrix: Id) -> Result<Vec<Vec<Value>>> {
        Ok(self.columns(matrix)?.into_iter().map(|column| self.b.components(column)).collect())
    }

    fn transform(&mut self, columns: &[Value], vector: Value) -> Result<Value> {
        let factors = self.b.components(vector);
        require(factors.len() == columns.len(), "the sizes of its operands do not agree")?;
        let terms: Vec<_> = columns.iter().zip(factors).map(|(&column, factor)| self.scale(column, factor)).collect();
        Ok(terms[1..].iter().fold(terms[0], |sum, &term| self.b.binary(Binary::FloatAdd, sum, term)))
    }

    fn square(&mut self, matrix: Id) -> Result<Vec<Vec<Value>>> {
        let cells = self.cells(matrix)?;
        require(cells.len() == cells[0].len(), "the matrix is not square").map(|()| cells)
    }

    pub(super) fn determinant(&mut self, matrix: Id) -> Result<Value> {
        self.square(matrix).map(|cells| self.expand_along_first_column(&cells))
    }

    pub(super) fn inverse(&mut self, matrix: Id) -> Result<Vec<Value>> {
        let cells = self.square(matrix)?;
        let determinant = self.expand_along_first_column(&cells);
        let column = |index: usize| {
            let entry = |other: usize| {
                let cofactor = self.cofactor(&cells, other, index);
                self.b.binary(Binary::FloatDiv, cofactor, determinant)
            };
            let entries: Vec<_> = (0..cells.len()).map(entry).collect();
            self.b.build(&entries)
        };
        Ok((0..cells.len()).map(column).collect())
    }

    fn expand_along_first_column(&mut self, cells: &[Vec<Value>]) -> Value {
        if cells.len() == 1 {
            return cells[0][0];
        }
        let term = |row: usize| {
            let cofactor = self.cofactor(cells, 0, row);
            self.b.binary(Binary::FloatMul, cells[0][row], cofactor)
        };
        let terms: Vec<_> = (0..cells.len()).map(term).collect();
        terms[1..].iter().fold(terms[0], |sum, &term| self.b.binary(Binary::FloatAdd, sum, term))
    }

    fn cofactor(&mut self, cells: &[Vec<Value>], column: usize, row: usize) -> Value {
        let mut minor = cells.to_vec();
        minor.remove(column);
        minor.iter_mut().for_each(|column| _ = column.remove(row));
        let determinant = self.expand_along_first_column(&minor);
        if (column + row) % 2 == 1 { self.maths(Math::Negate, &[determinant]) } else { determinant }
    }
}
