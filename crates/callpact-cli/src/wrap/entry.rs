//! Finding the servers in a client's configuration, and the command that starts each.

use super::tree::{Member, Node, Table};

/// The keys under which clients list their servers: most of them, VS Code, Zed and Codex.
const LISTS: [&str; 4] = ["mcpServers", "servers", "context_servers", "mcp_servers"];

/// One server of a configuration.
pub(super) struct Entry<'t> {
    pub(super) member: &'t Member,
    /// The folder of the project that it belongs to, in Claude Code's file.
    pub(super) project: Option<&'t str>,
}

/// Every server of a configuration, in the order of the file.
pub(super) fn entries(root: &Node) -> Vec<Entry<'_>> {
    let mut found = Vec::new();
    let mut add = |member, project| found.push(Entry { member, project });
    for top in members(root) {
        for inner in members(&top.value) {
            match top.key.as_str() {
                key if LISTS.contains(&key) => add(inner, None),
                // VS Code's settings and opencode 2 have `mcp.servers`. opencode 1 has its servers directly here, and
                // Gemini CLI has settings here, of which none is a table.
                "mcp"
                    if inner.key == "servers"
                        && inner.value.as_table().is_some_and(|it| it.text("type").is_none()) =>
                {
                    for server in members(&inner.value) {
                        add(server, None);
                    }
                }
                "mcp" if inner.value.as_table().is_some() => add(inner, None),
                "projects" => {
                    let lists = members(&inner.value).iter().filter(|it| it.key == "mcpServers");
                    for server in lists.flat_map(|list| members(&list.value)) {
                        add(server, Some(inner.key.as_str()));
                    }
                }
                _ => {}
            }
        }
    }
    found
}

pub(super) fn members(node: &Node) -> &[Member] {
    node.as_table().map_or(&[], |table| &table.members)
}

/// The command line of a server that the client starts.
pub(super) struct Launch<'t> {
    /// The table that has `program` and `list`.
    pub(super) table: &'t Table,
    /// The member that names the program. opencode has none: its list starts with the program.
    pub(super) program: Option<&'t Member>,
    pub(super) list: Option<&'t Member>,
    /// The program and its arguments, all of which are strings.
    pub(super) nodes: Vec<&'t Node>,
    pub(super) words: Vec<&'t str>,
}

impl<'t> Launch<'t> {
    /// The command line of an entry, if it has one in a known shape.
    pub(super) fn of(entry: &'t Table) -> Option<Self> {
        let command = entry.get("command")?;
        let (table, program, list) = match command.value.as_table() {
            // Zed's older settings.
            Some(inner) => (inner, Some(inner.get("path")?), inner.get("args")),
            None if command.value.as_list().is_some() && entry.get("args").is_none() => {
                (entry, None, Some(command))
            }
            None => (entry, Some(command), entry.get("args")),
        };
        let items = list.map_or(Some(&[][..]), |list| list.value.as_list())?;
        let nodes: Vec<_> = program.map(|member| &member.value).into_iter().chain(items).collect();
        let words: Vec<_> = nodes.iter().map(|node| node.as_text()).collect::<Option<_>>()?;
        words.first().is_some_and(|program| !program.is_empty()).then_some(Self {
            table,
            program,
            list,
            nodes,
            words,
        })
    }

    /// Where the word `proxy` stands, if this runs callpact's proxy, whose program may be `own_program`.
    pub(super) fn proxy_position(&self, own_program: &str) -> Option<usize> {
        let is_callpact = |word: &str| {
            word == own_program
                || word.rsplit(['/', '\\']).next().is_some_and(|name| name.starts_with("callpact"))
        };
        self.words.windows(2).position(|pair| is_callpact(pair[0]) && pair[1] == "proxy").map(|at| at + 1)
    }

    /// The values of the proxy's option `name`.
    pub(super) fn values_of(&self, name: &str) -> Vec<&'t Node> {
        let options = self.words.iter().take_while(|word| **word != "--");
        options.zip(&self.nodes[1..]).filter(|(word, _)| **word == name).map(|(_, value)| *value).collect()
    }
}
