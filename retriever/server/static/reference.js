// The routes and their fields, from the server's OpenAPI description.

import { byId, element } from "./dom.js";

const description = await (await fetch("openapi.json")).json();

const resolved = (schema) => (schema?.$ref ? description.components.schemas[schema.$ref.split("/").at(-1)] : schema);

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).filter((type) => type !== "null").join(" | ");
  if (schema.$ref) return `{${Object.keys(resolved(schema).properties ?? {}).join(", ")}}`;
  return schema.enum?.join(" | ") ?? (schema.items ? `[${typeOf(schema.items)}]` : (schema.type ?? "any"));
}

function fieldsOf(part) {
  const { properties = {}, required = [] } = resolved(Object.values(part?.content ?? {})[0]?.schema) ?? {};
  return Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
}

function table(title, fields, isInput) {
  const row = ({ name, schema, required }) => {
    const usual = required ? "Required." : schema.default != null && `Default: ${JSON.stringify(schema.default)}.`;
    const about = [schema.description, isInput && usual].filter(Boolean).join(" ");
    return [element("dt", {}, element("code", {}, name)), element("dd", {}, element("code", {}, typeOf(schema)), about)];
  };
  return fields.length ? [element("h3", {}, title), element("dl", {}, fields.flatMap(row))] : [];
}

function route({ method, path, description, parameters = [], requestBody, responses }) {
  return element(
    "details",
    {},
    element("summary", {}, element("b", {}, method.toUpperCase()), element("code", {}, path)),
    element("p", {}, description),
    table("Parameters", parameters, true),
    table("Body", fieldsOf(requestBody), true),
    table("Reply", fieldsOf(responses[200]), false),
  );
}

const routes = Object.entries(description.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
);
for (const [tag, group] of Map.groupBy(routes, (one) => one.tags[0])) {
  byId("reference").append(element("h2", {}, tag), ...group.map(route));
}
