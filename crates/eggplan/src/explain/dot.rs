//! Plans as Graphviz graphs.

use crate::Plan;

impl Plan {
    /// The plan as a graph in Graphviz's DOT language, with rows flowing upward.
    pub fn to_dot(&self) -> String {
        let mut dot = String::from("digraph plan {\n  node [shape=box];\n  edge [dir=back];\n");
        let mut ancestors = Vec::new();
        for (id, (node, depth)) in self.tree().walk().enumerate() {
            let lines = [&node.op, &node.detail, &node.estimates()];
            let lines: Vec<_> =
                lines.iter().filter(|it| !it.is_empty()).map(|it| escape(it)).collect();
            dot += &format!("  n{id} [label=\"{}\"];\n", lines.join("\\n"));
            ancestors.truncate(depth);
            if let Some(parent) = ancestors.last() {
                dot += &format!("  n{parent} -> n{id};\n");
            }
            ancestors.push(id);
        }
        dot + "}\n"
    }
}

/// Graphviz reads backslash escapes and HTML entities in a label.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(['\n', '\r'], " ")
}
