const REFERENCE = /\$(\$?)\{([^}]*)(\}?)/g;
const NAME_AND_DEFAULT = /^([A-Za-z_]\w*)(?::-(.*))?$/s;

/** Text with its variables filled in, the names and values that came from the environment, and what was wrong. */
interface Substitution {
  readonly text: string;
  readonly values: [name: string, value: string][];
  readonly problems: string[];
}

/** Fills in `${NAME}` and `${NAME:-default}`. `$${` stands for `${` itself. An empty variable counts as unset. */
export function substituteVariables(template: string, env: NodeJS.ProcessEnv): Substitution {
  const values: [string, string][] = [];
  const problems: string[] = [];
  const text = template.replace(REFERENCE, (whole, escaped: string, inside: string, closed: string) => {
    if (escaped) return whole.slice(1);
    const [, name, fallback] = (closed && NAME_AND_DEFAULT.exec(inside)) || [];
    const value = name && env[name];
    if (value) values.push([name, value]);
    else if (!name) problems.push(`write a variable as \${NAME} or \${NAME:-default}, and the characters \${ as $\${`);
    else if (fallback === undefined)
      problems.push(`the variable ${name} is not set. Set it, or write \${${name}:-default}`);
    return value || fallback || '';
  });
  return { text, values, problems };
}
