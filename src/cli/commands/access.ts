import { Argument, type Command, Option } from 'commander';
import { ROLES } from '../../core/access/role.ts';
import { addPageFlags, addTimeFlags, defineApiCommand } from './shared-flags.ts';

const load = (): Promise<typeof import('../actions/access/accounts.ts')> => import('../actions/access/accounts.ts');

function roleFlag(): Option {
  return new Option('--role <role>', 'the role, which decides what is allowed').choices(ROLES).makeOptionMandatory();
}

function addScopeFlags(command: Command): Command {
  return command
    .option(
      '--queues <names>',
      "only these queues, separated by commas; * is any text, as in 'billing-*'",
      (names, earlier: string[] = []) => [...earlier, ...names.split(',').map((name) => name.trim())],
    )
    .option('--group <group>', "only search, read and replay this group's entries");
}

/** `reprise users …`, `reprise tokens …` and `reprise audit` */
export function addAccessCommands(program: Command): void {
  addUsers(program.command('users').description('manage who can sign in; on the host, this needs no password'));
  addTokens(program.command('tokens').description('manage API tokens'));
  const audit = program
    .command('audit')
    .description('list what operators have done, the latest first')
    .optionsGroup('Filter:')
    .option('--actor <actor>', 'such as user:NAME or token:NAME')
    .option('--action <action>', 'such as discard or replay_matching')
    .option('--outcome <outcome>', 'done, dry_run or refused')
    .option('--target <id>', 'a job, replay, queue, schedule, channel, user or token');
  defineApiCommand(
    addPageFlags(addTimeFlags(audit)),
    ['audit --since 2h --outcome done', 'audit --target job_42'],
    async () => (await import('../actions/access/audit.ts')).audit,
  );
}

function addUsers(users: Command): void {
  const named = (name: string, description: string): Command =>
    users.command(name).description(description).argument('<name>', "the user's name");
  defineApiCommand(
    users.command('list', { isDefault: true }).description('list the users'),
    ['users'],
    async () => (await load()).listUsers,
  );
  defineApiCommand(
    addScopeFlags(named('add', 'add a user, with a password from a prompt or standard input').addOption(roleFlag())),
    ['users add oncall --role operator', 'users add admin --role admin < password.txt'],
    async () => (await load()).addUser,
  );
  defineApiCommand(
    named('password', 'set a password, from a prompt or standard input, and lift any lockout'),
    ['users password admin --database /var/lib/reprise/reprise.db'],
    async () => (await load()).setPassword,
  );
  defineApiCommand(
    named('role', "change a user's role").addArgument(new Argument('<role>', 'the new role').choices(ROLES)),
    ['users role oncall viewer'],
    async () => (await load()).setRole,
  );
  defineApiCommand(
    addScopeFlags(named('scope', "replace a user's scope")).addOption(
      new Option('--all', 'remove the scope').conflicts(['queues', 'group']),
    ),
    ["users scope oncall --queues 'billing-*'", 'users scope oncall --all'],
    async () => (await load()).setScope,
  );
  defineApiCommand(named('remove', 'remove a user'), ['users remove oncall'], async () => (await load()).removeUser);
}

function addTokens(tokens: Command): void {
  defineApiCommand(
    tokens.command('list', { isDefault: true }).description('list the tokens, with their last use'),
    ['tokens'],
    async () => (await load()).listTokens,
  );
  defineApiCommand(
    addScopeFlags(
      tokens
        .command('create')
        .description('make a token, and print it this once')
        .argument('<name>', 'what the audit log will call it')
        .addOption(roleFlag()),
    ).option('--expires-in <duration>', 'how long it works, such as 90d'),
    [
      'export REPRISE_TOKEN=$(reprise tokens create laptop --role operator)',
      "tokens create billing --role producer --queues 'billing-*' --expires-in 90d",
    ],
    async () => (await load()).createToken,
  );
  defineApiCommand(
    tokens.command('revoke').description('revoke a token').argument('<name>', "the token's name or id"),
    ['tokens revoke laptop'],
    async () => (await load()).revokeToken,
  );
}
