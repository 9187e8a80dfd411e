from .analysis.simulation import simulate as simulate
from .analysis.splits import train_test_split as train_test_split
from .errors import BigexError as BigexError
from .formats.convert import convert as convert
from .formats.export import write as write
from .formats.memory import to_anndata as to_anndata
from .options import set_options as set_options
from .steps.counts import CPM as CPM
from .steps.counts import TMM as TMM
from .steps.counts import TPM as TPM
from .steps.counts import MedianOfRatios as MedianOfRatios
from .steps.filters import FoldChangeFilter as FoldChangeFilter
from .steps.filters import PrevalenceFilter as PrevalenceFilter
from .steps.filters import RangeFilter as RangeFilter
from .steps.filters import SumFilter as SumFilter
from .steps.filters import VarianceFilter as VarianceFilter
from .steps.neighbours import KNeighborsClassifier as KNeighborsClassifier
from .steps.neighbours import NearestNeighbors as NearestNeighbors
from .steps.pca import PCA as PCA
from .steps.quantiles import QuantileNormalizer as QuantileNormalizer
from .steps.scalers import MinMaxScaler as MinMaxScaler
from .steps.scalers import StandardScaler as StandardScaler
from .steps.values import Clip as Clip
from .steps.values import Log2 as Log2
from .steps.values import MeanImputer as MeanImputer
from .store.reading import open as open

__version__: str
