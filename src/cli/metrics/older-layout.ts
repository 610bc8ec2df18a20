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

/** The oldest form is a map from each column to its dimension. */
function linksOf({ dimension_links: links }: Written): (Written | null)[] {
  if (Array.isArray(links)) return links;
  const byColumn = Object.entries(links ?? {});
  return byColumn.map(([column, to]) => ({
    node_column: column,
    dimension_node: to?.dimension,
    dimension_column: to?.column,
    // Two links to one dimension need roles.
    role: byColumn.filter(([, other]) => other?.dimension === to?.dimension).length > 1 ? column : undefined,
  }));
}

export function fromOlderLayout(given: readonly Written[]): Written[] {
  const nodes = given.map(named);
  const keys = new Map(nodes.map(({ name, primary_key: key }) => [name, [key].flat()]));
  return nodes.map((node, place) => {
    if (node === given[place]) return node;
    const links = linksOf(node).map((link) => {
      const { node_column: column, dimension_column: target, ...rest } = link ?? {};
      if (!column || !rest.dimension_node) return link;
      const [key, more] = target ? [target] : (keys.get(rest.dimension_node) ?? []);
      return {
        ...(key !== undefined && !more && { join_on: `${node.name}.${column} = ${rest.dimension_node}.${key}` }),
        ...rest,
      };
    });
    return { ...node, dimension_links: links };
  });
}
