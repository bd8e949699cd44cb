// An OpenID provider on loopback. Its one argument is the JSON file of settings that oidc.py writes.

import { readFileSync } from "node:fs";
import Provider from "oidc-provider";

const { issuer, keys, client, people } = JSON.parse(readFileSync(process.argv[2]));

const provider = new Provider(issuer, {
  jwks: { keys },
  clients: [client],
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  extraTokenClaims: (_, token) => people[token.accountId],
  features: {
    resourceIndicators: {
      getResourceServerInfo: (_, audience) => ({
        audience,
        scope: "api",
        accessTokenFormat: "jwt",
        jwt: { sign: { kid: keys[0].kid } },
      }),
    },
  },
});

provider.use((context, next) => {
  console.log(context.method, context.path);
  return next();
});
provider.listen(new URL(issuer).port, "127.0.0.1", () => console.log("listening"));
