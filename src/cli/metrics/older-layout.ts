// DataJunction's older projects name a node by its path, as in roads/revenue.metric.yaml, and link by one column.

export type Written = Readonly<Record<string, unknown>>;

const PREFIX = ["$", "{prefix}"].join("");
const TYPED_FILE = /^(.+)\.(source|transform|dimension|metric|cube)\.ya?ml$/i;

function named(node: Written): Written {
  const [, path, type] = TYPED_FILE.exec(String(node.file)) ?? [];
  if (!path || node.node_type) return node;
  const [table, schema, catalog] =
    typeof node.table === "string" && !node.schema ? node.table.split(".").reverse() : [];
  return {
    name: PREFIX + path.replaceAll("/", "."),
    node_type: type,
    ...node,
    ...(schema && { catalog, schema, table }),
  };
}

export function fromOlderLayout(given: readonly Written[]): Written[] {
  const nodes = given.map(named);
  const keys = new Map(nodes.map(({ name, primary_key: key }) => [name, [key].flat()]));
  return nodes.map((node, place) => {
    if (node === given[place] || !Array.isArray(node.dimension_links)) return node;
    const links = node.dimension_links.map((link: Written | null) => {
      const { node_column: column, ...rest } = link ?? {};
      if (!column || !rest.dimension_node) return link;
      const [key, more] = keys.get(rest.dimension_node) ?? [];
      return {
        ...(key !== undefined && !more && { join_on: `${node.name}.${column} = ${rest.dimension_node}.${key}` }),
        ...rest,
      };
    });
    return { ...node, dimension_links: links };
  });
}
