//! A limit on all the values of one kind together.

pub struct Budget {
    left: usize,
    refusal: String,
}

impl Budget {
    pub fn new(total: usize, refusal: String) -> Self {
        Self { left: total, refusal }
    }

    /// For something that is stored, and so shares a log entry with the files.
    pub fn mebibytes(total: usize, what: &str) -> Self {
        Self::new(total << 20, format!("{what} together pass the limit of {total} MiB"))
    }

    pub fn spend(&mut self, amount: usize) -> Result<(), String> {
        self.left = self.left.saturating_sub(amount);
        if self.is_spent() { Err(self.refusal.clone()) } else { Ok(()) }
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }
}
