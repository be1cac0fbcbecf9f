% A straight line from log power to OSNR. Run it in a published folder of sequences-guard.
% It takes ids from labels.csv, because Octave cannot read the shards' text.
file = fopen('labels.csv');
names = strsplit(fgetl(file), ',');
columns = textscan(file, repmat('%s', 1, numel(names)), 'Delimiter', ',');
fclose(file);
column = @(name) columns{strcmp(names, name)};

files = column('file');
level = zeros(numel(files), 1);
for shard = unique(files)'
  if exist('h5read', 'file')
    samples = h5read(shard{1}, '/samples');                 % MATLAB
  else
    samples = getfield(load(shard{1}, 'samples'), 'samples');  % Octave
  end
  counts = reshape(double(samples), [], size(samples, 3));  % iq x time x example; one scale for all shards
  level(strcmp(files, shard{1})) = log(mean(counts .^ 2));
end

training = strcmp(column('split'), 'val');                  % 'train' is larger
ranked = strcmp(column('split'), 'offgrid');
truth = str2double(column('osnr_db'));
ids = column('id');
id = ids(ranked);
osnr_db = polyval(polyfit(level(training), truth(training), 1), level(ranked));
save('-v7', 'predictions.mat', 'id', 'osnr_db');
