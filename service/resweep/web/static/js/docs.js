// The OpenAPI page. Its validator is off, since it would send the document's URL to another host.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
});
